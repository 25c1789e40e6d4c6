from driveprint.home import home_folder
from driveprint_dashboard.fleet import Fleet
from driveprint_dashboard.listener import DEFAULT_PORT, LOOPBACK, listen, port_number
from driveprint_proto.service import Service, service_options


def main() -> None:
    parser = service_options("dashboard")
    parser.add_argument("--host", default=LOOPBACK, help="default: %(default)s")
    parser.add_argument("--port", type=port_number, default=DEFAULT_PORT, help="0 is any free one")
    parser.add_argument("--print-link", action="store_true", help="for a container's log")
    parser.add_argument("--view", choices=("car", "history"), default="car", help="to open on")
    options = parser.parse_args()
    with Service(options, observer=True) as service:
        fleet = Fleet(service)
        # Imported once subscribed, since a short replay at full speed would be over before.
        from driveprint_dashboard.server import serve

        listener = listen(options.host, options.port, home_folder())
        service.details["port"] = listener.port
        if options.print_link:
            print(f"Dashboard: {listener.link}", flush=True)
        serve(service, fleet, listener, options.view)


if __name__ == "__main__":
    main()
