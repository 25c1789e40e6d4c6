import sys

from driveprint.errors import CoreError
from driveprint_accelerator.server import parse_options, serve
from driveprint_hdl.backends import load_backend


def main() -> None:
    argv = sys.argv[1:]
    try:
        load_backend(parse_options(argv).backend).run(serve, argv)
    except CoreError as error:
        sys.exit(f"accelerator: {error}")


if __name__ == "__main__":
    main()
