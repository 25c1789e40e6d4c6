"""Tells the story in a container's log, as `driveprint up` does in a terminal."""

from driveprint_cli.narration import Narrator
from driveprint_proto.messages import Decisions, Heartbeat, Notice
from driveprint_proto.service import Service, service_options


def main() -> None:
    narrator = Narrator()

    def on_heartbeat(beat: Heartbeat) -> None:
        if beat.service != "ingest":
            return
        # The virtual car drives on after its story, but its lines would bury all others.
        is_playing = beat.details.get("state") == "playing"
        if narrator.tells_simulated and not is_playing:
            print(f"\n{beat.details.get('error', 'The story has ended.')}", flush=True)
        narrator.tells_simulated = is_playing

    with Service(service_options("narrator").parse_args(), observer=True) as service:
        service.on(Heartbeat, on_heartbeat)
        service.on(Notice, narrator.on_notice)
        service.on(Decisions, lambda message: narrator.on_decisions(message.decisions))
        service.run()


if __name__ == "__main__":
    main()
