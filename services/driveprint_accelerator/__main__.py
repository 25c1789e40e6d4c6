import sys

from driveprint.learning.network import ModelCore
from driveprint_accelerator.server import parse_options, serve


def main() -> None:
    argv = sys.argv[1:]
    if parse_options(argv).backend == "rtl":
        from driveprint_hdl import simulation

        simulation.run(f"{serve.__module__}:{serve.__name__}", argv)
    serve(ModelCore(), argv)


if __name__ == "__main__":
    main()
