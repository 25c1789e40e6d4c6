import threading

import zmq

from driveprint_broker.exchange import Exchange
from driveprint_proto.address import Address
from driveprint_proto.service import Service, service_options
from driveprint_proto.sockets import bound

OBSERVER_BACKLOG = 256


def forward_topics(address: Address) -> None:
    """Copy whatever is published to the services and to the observers, inside libzmq."""
    observers = bound(zmq.PUB, address, "observe")
    observers.sndhwm = OBSERVER_BACKLOG
    sockets = bound(zmq.PULL, address, "publish"), bound(zmq.PUB, address, "subscribe"), observers
    threading.Thread(target=zmq.proxy, args=sockets, daemon=True).start()


def main() -> None:
    with Service(service_options("broker").parse_args()) as service:
        exchange = Exchange(service)
        forward_topics(service.address)
        service.run(exchange.check_cores)


if __name__ == "__main__":
    main()
