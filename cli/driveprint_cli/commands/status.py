import argparse

from driveprint_cli.options import add_json_option
from driveprint_cli.output import print_json, print_table
from driveprint_proto.control import status


def configure(parser: argparse.ArgumentParser) -> None:
    add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    services = status()
    if args.json:
        print_json({"services": services})
        return
    print_table(
        ("service", "pid", "health", "restarts", "metrics", ""),
        (
            (
                service.instance,
                service.pid or "-",
                "healthy" if service.healthy else "silent" if service.pid else "down",
                service.restarts,
                service.metrics_url or "-",
                ", ".join(f"{key} {value}" for key, value in service.details.items()),
            )
            for service in services
        ),
    )
