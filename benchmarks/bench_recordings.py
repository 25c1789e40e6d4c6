"""Reading CAN logs beside python-can with cantools."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import can
import cantools
import numpy as np
from timing import Comparison, real_data, seconds

from driveprint.recordings.reading import read_recording

PEER = "python-can with cantools"
MESSAGES = 8
SIGNALS = ("speed", "gps_speed", "gap", "closing_speed")


def write_car(folder: Path) -> tuple[Path, Path]:
    """Eight messages of four signals. Half of the messages are mapped."""
    fields = "".join(
        f' SG_ S{n} : {16 * n}|16@1+ (0.001,0) [0|0] "" CAR\n' for n in range(len(SIGNALS))
    )
    dbc, mapping = folder / "car.dbc", folder / "car.toml"
    messages = "".join(f"BO_ {256 + n} M{n}: 8 CAR\n{fields}" for n in range(MESSAGES))
    dbc.write_text(f'VERSION ""\nBS_:\nBU_: CAR\n{messages}')
    mapping.write_text(
        "".join(
            f'{name} = {{ mean = ["M{n}.S0", "M{n}.S1", "M{n}.S2", "M{n}.S3"], '
            f'unit = "{"m" if name == "gap" else "m/s"}" }}\n'
            for n, name in enumerate(SIGNALS)
        )
    )
    return dbc, mapping


def write_log(path: Path, frames: int) -> Path:
    payloads = np.random.default_rng(0).integers(0, 2**63, frames).tolist()
    with path.open("w") as log:
        for n, payload in enumerate(payloads):
            log.write(f"({1.7e9 + n / 1000:.6f}) can0 {256 + n % MESSAGES:03X}#{payload:016X}\n")
    return path


def decode_with_peer(log: Path, dbc: Path, names: set[str]) -> list[object]:
    """Decodes only the messages that Driveprint decodes too."""
    database = cantools.database.load_file(dbc, strict=False)
    wanted = {message.frame_id: message for message in database.messages if message.name in names}
    return [
        message.decode(frame.data, decode_choices=False)
        for frame in can.CanutilsLogReader(log)
        if (message := wanted.get(frame.arbitration_id))
    ]


def compare(work: str, log: Path, dbc: Path, mapping: Path | None = None) -> Comparison:
    ours = partial(read_recording, log, dbc=dbc, mapping=mapping)
    words = " ".join(origin.source for origin in ours().origins.values()).split()
    names = {word.partition(".")[0] for word in words}
    return Comparison(
        work, seconds(ours), PEER, seconds(partial(decode_with_peer, log, dbc, names))
    )


def measure() -> Iterator[Comparison]:
    with tempfile.TemporaryDirectory() as scratch:
        dbc, mapping = write_car(Path(scratch))
        for frames in (5_000, 300_000):
            log = write_log(Path(scratch) / "drive.log", frames)
            yield compare(f"Decode a candump log of {frames:,} frames", log, dbc, mapping)
    if data := real_data():
        folder = data / "logs/can/toyota_rav4"
        dbc = folder / "toyota_new_mc_pt_generated.dbc"
        yield compare("Decode the RAV4 log, loading its DBC too", folder / "drive.log", dbc)
