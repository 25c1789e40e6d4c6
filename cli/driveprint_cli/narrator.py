"""The narrator service: prints decisions to a container's log, as `up` does to a terminal."""

from driveprint_cli.decision_printer import DecisionPrinter
from driveprint_proto.messages import Decisions, Heartbeat, Notice
from driveprint_proto.service import Service, service_options


def main() -> None:
    printer, was_playing = DecisionPrinter(), True

    def listen() -> None:
        service.on(Notice, printer.on_notice)
        service.on(Decisions, lambda message: printer.on_decisions(message.decisions))

    def on_heartbeat(beat: Heartbeat) -> None:
        nonlocal was_playing
        if beat.service != "ingest" or was_playing == (beat.details.get("state") == "playing"):
            return
        if was_playing := not was_playing:
            listen()
            return
        # The virtual car drives on after its story, but its lines would flood the log.
        service.off(Notice)
        service.off(Decisions)
        print(f"\n{beat.details.get('error', 'The story has ended.')}", flush=True)

    with Service(service_options("narrator").parse_args(), observer=True) as service:
        service.on(Heartbeat, on_heartbeat)
        listen()
        service.run()


if __name__ == "__main__":
    main()
