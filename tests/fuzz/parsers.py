"""Fuzzes the parsers of recordings and mappings with atheris.

    make fuzz                               ten minutes of CPU time on each parser
    make fuzz ARGS="gpx nmea --seconds 60"

A parser may refuse any input with a `RecordingError`. Another exception, a NumPy warning or a read
of over `HANG_S` is a fault. Its input is saved under .tools/fuzz/, and the run ends with status 1.
Once it is mended, copy the input to found/PARSER/ beside this file, where a test reads it.
"""

import argparse
import gzip
import io
import os
import subprocess
import sys
import time
import traceback
import warnings
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
CASES, WORK = ROOT / "tests/lib/recordings/cases", ROOT / ".tools/fuzz"
CAN_CASES = ROOT / "tests/lib/recordings/can/cases"
HANG_S = 10


class Parser(NamedTuple):
    seeds: list[bytes]
    file: str = "drive"
    """What is fuzzed. The recording is `drive`, and `mapping.toml` and `car.dbc` go with it."""
    beside: tuple[tuple[str, bytes], ...] = ()


def cases(*patterns):
    return [path.read_bytes() for pattern in patterns for path in sorted(CASES.glob(pattern))]


def zipped(content):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("drive.csv", content)
    return packed.getvalue()


def can_cases(*patterns):
    """The start of each, since the fuzzer gets further with short inputs."""
    paths = (path for pattern in patterns for path in sorted(CAN_CASES.glob(pattern)))
    contents = (
        gzip.decompress(p.read_bytes()) if p.suffix == ".gz" else p.read_bytes() for p in paths
    )
    return [content[:900] for content in contents]


def written_by_python_can(suffix, **options):
    import can

    with TemporaryDirectory() as folder:
        with can.Logger(path := Path(folder, f"drive{suffix}"), **options) as log:
            for n in range(6):
                data = [3, 0x41, 0x0D, 30 + n, 0, 0, 0, 0]
                flags = {"is_extended_id": False, "is_fd": n == 2 and suffix != ".trc"}
                log(can.Message(1.7e9 + n, 0x7E8, data=data, is_error_frame=n == 4, **flags))
        return path.read_bytes()


(TABLE,) = cases("trackaddict-axes.csv")
MAPPING = b"""time = { source = "Time", unit = "s", steps = false }
speed = [{ mean = ["Speed"], unit = "mph", missing = [1], replace = [[2, 3]], when = "Time" }]
brake = { source = "Accel X", above = 0, sign = "Accel Y", scale = 2, offset = 1, warm_up_s = 2 }
dropout = { source = "Accel Z", value = 1 }
only = { source = "Accel Z", value = 0 }
date_format = "%d/%m/%Y"
decimal = "."
"""
SENSOR = b"time,z,y,x\n" + b"".join(b"%d.5,9.8,0.%d,1\n" % (n, n % 7) for n in range(30))
FIXES = b"time,speed (m/s)\n" + b"".join(b"%d,%d\n" % (n, 9 + n % 7) for n in range(30))
LONG = b"SECONDS;PID;VALUE;UNITS\n1;Vehicle speed;36;km/h\n1,5;Engine RPM;900;rpm\n"
UAH = b"".join(b"%d.5 1 0.1 0 -0.2 0 0 0 1.5 0 0.%d\n" % (n, n) for n in range(30))
CAR, MOTION = can_cases("car.dbc", "motion.log")
J1939, SENDERS = can_cases("j1939*")[::-1]
PAGES = b"""BO_ 256 M: 8 X
 SG_ Page M : 16|2@1+ (1,0) [0|3] "" X
 SG_ VehicleSpeed : 0|16@1+ (0.01,0) [0|300] "km/h" X
 SG_ SteeringAngle m2M : 39|12@0- (0.1,-1) [-150|150] "deg" X
 SG_ YawRate m0 : 32|32@1- (1,0) [0|0] "deg/s" X
SIG_VALTYPE_ 256 YawRate : 1;
SG_MUL_VAL_ 256 YawRate Page 0-1, 3-3;
VAL_ 256 VehicleSpeed 3300 "Init" 65535 "Error" ;
BA_ "GenMsgCycleTime" BO_ 256 20;
BA_ "SystemMessageLongSymbol" BO_ 256 "Motion";
"""
REPLIES = b"(1.0) can0 7E8#100B41057B10012C\n(1.1) can0 7E8#210C12C00D24AAAA\n"
REPLIES += b"(2.0) can0 18DAF101#0462F40D24FFFFFF\n(3.0) can0 7E9#03410D00\n"
LOGS = can_cases("*.asc", "*.csv", "*.crtd", "short-ids.log", "motion.log", "can-table.log")
PARSERS = {
    "can-text": Parser([*LOGS, written_by_python_can(".trc")], beside=(("car.dbc", CAR),)),
    "blf": Parser([written_by_python_can(".blf", compression_level=level) for level in (0, 1)]),
    "dbc": Parser([PAGES, *can_cases("*.dbc")], "car.dbc", (("drive", MOTION),)),
    "obd": Parser([REPLIES, *can_cases("obd-*")]),
    "j1939": Parser([SENDERS], beside=(("car.dbc", J1939),)),
    "table": Parser([*cases("*.csv"), LONG]),
    "vcds": Parser(cases("vcds.csv", "units-line-three-rows.csv")),
    "freematics": Parser(cases("freematics*")),
    "gpx": Parser(cases("*.gpx")),
    "nmea": Parser(cases("*.nmea")),
    "fit": Parser(cases("*.fit")),
    "archive": Parser([zipped(FIXES), gzip.compress(FIXES), *cases("*.xlsx")]),
    "mapping": Parser([*cases("*.toml"), MAPPING], "mapping.toml", (("drive", TABLE),)),
    "phone": Parser([SENSOR], "drive/Accelerometer.csv", (("drive/Location.csv", FIXES),)),
    "uah": Parser([UAH], "drive/RAW_ACCELEROMETERS.txt", (("drive/RAW_GPS.txt", UAH),)),
}


def read(parser, content, folder):
    """The trips in the fuzzed file and those beside it; none if it is refused."""
    from driveprint.errors import RecordingError
    from driveprint.recordings.reading import read_recording
    from driveprint.recordings.segmenting import trips_of

    files = dict(parser.beside) | {parser.file: content}
    for name, each in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(each)
    mapping, dbc = (folder / n if n in files else None for n in ("mapping.toml", "car.dbc"))
    try:
        with warnings.catch_warnings(action="error", category=RuntimeWarning):
            return trips_of([read_recording(folder / "drive", mapping=mapping, dbc=dbc)])
    except RecordingError:
        return []


def fuzz(name, seconds):
    """Goes on after a fault, and keeps one input for each line that raises."""
    import atheris

    parser, folder = PARSERS[name], WORK / name
    (folder / "corpus").mkdir(parents=True, exist_ok=True)
    with atheris.instrument_imports(include=["driveprint"]):
        for number, seed in enumerate(parser.seeds):
            (folder / "corpus" / f"seed{number}").write_bytes(seed)
            read(parser, seed, folder / "input")

    deadline = time.process_time() + seconds

    def attempt(content):
        # libFuzzer's own limit is by the clock, which a busy machine would cut short.
        if (started := time.process_time()) > deadline:
            os._exit(0)
        try:
            read(parser, content, folder / "input")
            fault = "hang" if time.process_time() - started > HANG_S else None
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # A panic in a Rust library is no `Exception`.
            frames = traceback.extract_tb(error.__traceback__)
            last = [frame for frame in frames if "driveprint" in Path(frame.filename).parts][-1]
            fault = f"{type(error).__name__}-{Path(last.filename).stem}-{last.lineno}"
        if fault:
            (folder / f"fault-{fault}").write_bytes(content)

    limits = ["-max_len=8000", "-timeout=3600", "-verbosity=0"]
    limits.append("-report_slow_units=3600")  # Hangs are judged by CPU time, above.
    limits.append("-rss_limit_mb=8000")  # atheris itself leaks a few kB for each input.
    atheris.Setup(
        [name, str(folder / "corpus"), *limits, f"-artifact_prefix={folder}/fault-"], attempt
    )
    atheris.Fuzz()


def main():
    options = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    options.add_argument("parsers", nargs="*", help=f"any of {', '.join(PARSERS)}")
    options.add_argument("--seconds", type=int, default=600, help="of CPU time, for each parser")
    options.add_argument("--in-process", action="store_true", help=argparse.SUPPRESS)
    args = options.parse_args()
    if args.in_process:
        fuzz(args.parsers[0], args.seconds)
    has_failed = False
    for name in args.parsers or PARSERS:
        # libFuzzer ends its process, so each parser gets one.
        before = os.times()
        command = [sys.executable, __file__, name, f"--seconds={args.seconds}", "--in-process"]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        after, faults = os.times(), sorted((WORK / name).glob("fault-*"))
        cpu_s = sum(after[2:4]) - sum(before[2:4])
        print(
            f"{name}: {cpu_s:.0f} s of CPU, {len(faults)} faults", *faults, sep="\n  ", flush=True
        )
        print(done.stderr[-2000:] if done.returncode else "", end="")
        has_failed |= bool(faults or done.returncode)
    sys.exit(has_failed)


if __name__ == "__main__":
    main()
