import argparse

from driveprint.apps.base import Notable
from driveprint.errors import DriveprintError
from driveprint.events import system_event
from driveprint_cli.config_file import add_config_option
from driveprint_cli.output import say
from driveprint_sinks.sink import DeliveryError, add_sink_options, configured_sinks

_TEST = Notable("test", True, "test", "This is a test. Driveprint's messages reach you here.")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("urls", nargs="*", metavar="URL", help="an Apprise URL, as for --notify")
    add_config_option(parser, written_for="up")
    add_sink_options(parser)


def run(args: argparse.Namespace) -> None:
    args.notify = args.urls or args.notify
    if not (sinks := configured_sinks(vars(args))):
        raise DriveprintError("there is nowhere to send it; give a URL, --mqtt or --config")
    event, failures = system_event(_TEST), []
    for name, sink in sinks.items():
        try:
            sink.deliver(event)
        except DeliveryError as error:
            failures.append(f"{name}: {error}")
        else:
            say(f"{name}: the test message was delivered.")
        sink.close()
    if failures:
        raise DriveprintError("; ".join(failures))
