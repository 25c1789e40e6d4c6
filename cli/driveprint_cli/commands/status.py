import argparse

from driveprint.home import home_folder
from driveprint_cli.options import add_json_option
from driveprint_cli.output import print_json, print_table
from driveprint_proto.control import status
from driveprint_proto.dashboard_link import read_link


def configure(parser: argparse.ArgumentParser) -> None:
    add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    services = status()
    serves_page = any(service.name == "dashboard" and service.healthy for service in services)
    link = read_link(home_folder()) if serves_page else None
    if args.json:
        print_json({"services": services, "dashboard": link})
        return
    print_table(
        ("service", "pid", "health", "restarts", "metrics", "details"),
        (
            (
                service.instance,
                service.pid or "-",
                "healthy" if service.healthy else "silent" if service.pid else "down",
                service.restarts,
                service.metrics_url or "-",
                "; ".join(_in_words(key, value) for key, value in service.details.items() if value),
            )
            for service in services
        ),
    )
    if link:
        print(f"\nDashboard: {link}")


def _in_words(key: str, value: object) -> str:
    match value:
        case True:
            return key
        case float():
            return f"{key} {round(value, 1):g}"
        case list():
            return f"{key} {', '.join(map(str, value))}"
    return f"{key} {value}"
