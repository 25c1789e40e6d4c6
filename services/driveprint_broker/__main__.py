import threading

import zmq

from driveprint_broker.gate import Gate
from driveprint_broker.router import RequestRouter
from driveprint_proto.address import Address, TcpAddress
from driveprint_proto.keys import Keyring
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
    parser = service_options("broker")
    parser.add_argument("--listen", type=TcpAddress.parse, help="where guests with keys connect")
    options = parser.parse_args()
    if options.listen or isinstance(options.bus, TcpAddress):
        Keyring().create()
    with Service(options) as service:
        router = RequestRouter(service)
        forward_topics(service.address)
        gates = [Gate(service, options.listen, router)] if options.listen else []
        service.run(router.check_cores, *(gate.disconnect_revoked for gate in gates))


if __name__ == "__main__":
    main()
