import sys
import time
from pathlib import Path

import msgspec

from driveprint.errors import DriveprintError, ProfileError
from driveprint.events import Event
from driveprint.home import home_folder
from driveprint.store.outbox import Outbox
from driveprint.store.store import Store
from driveprint_proto.messages import Events, Heartbeat
from driveprint_proto.service import Service, service_options
from driveprint_sinks.delivery import Delivery, stop_all
from driveprint_sinks.outages import Outages
from driveprint_sinks.sink import configured_sinks

# An erasure locks the store while it writes it anew, which is no hang.
PATIENCE_S = 120
_STOP_GRACE_S = 1.0


def serve(service: Service, store: Store, chosen: Path | None) -> None:
    given = msgspec.json.decode(chosen.read_bytes()) if chosen else {}
    sinks, outbox, outages = configured_sinks(given), Outbox(store), Outages(time.monotonic())
    outbox.set_sinks(sinks)
    home = store.path.parent
    deliveries = [Delivery(name, sink, home, service.address) for name, sink in sinks.items()]

    def deliver_from_memory(events: list[Event]) -> None:
        for delivery in deliveries:
            delivery.unstored.extend(events)

    def report() -> None:
        service.details["sinks"] = list(sinks)
        service.details["failing"] = [f"{d.name} ({d.failure})" for d in deliveries if d.failure]
        if events := outages.changes(time.monotonic()):
            try:
                outbox.add(events)
            except ProfileError:
                deliver_from_memory(events)

    service.on(Heartbeat, lambda beat: outages.hear(beat, time.monotonic()))
    service.on(Events, lambda new: deliver_from_memory([] if new.stored else new.events))
    for delivery in deliveries:
        delivery.start()
    try:
        service.run(report)
    finally:
        stop_all(deliveries, _STOP_GRACE_S)


def main() -> None:
    parser = service_options("sinks")
    parser.add_argument("--sinks", type=Path, help="JSON: the options; default: the variables")
    options = parser.parse_args()
    try:
        with Service(options, PATIENCE_S, observer=True) as service, Store(home_folder()) as store:
            serve(service, store, options.sinks)
    except DriveprintError as error:
        sys.exit(f"sinks: {error}")


if __name__ == "__main__":
    main()
