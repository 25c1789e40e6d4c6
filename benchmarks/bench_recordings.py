"""Reading CAN logs and tables beside their peers, and resampling a live block."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import can
import cantools
import numpy as np
import pandas as pd
from timing import Comparison, Figure, command_cost, in_turns, real_data, seconds

from driveprint.recordings.reading import read_recording, read_trips
from driveprint.recordings.resampling import Resampler

PEER = "python-can with cantools"
MESSAGES = 8
SIGNALS = ("speed", "speed_limit", "gap", "closing_speed")
GIGABYTE = 10**9
# Larger random values would be speeds that no car reaches, and be refused one by one.
_UNDER_4_M_S = 0x0FFF_0FFF_0FFF_0FFF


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
    payloads = np.random.default_rng(0).integers(0, 2**63, frames) & _UNDER_4_M_S
    with path.open("w") as log:
        for n, payload in enumerate(payloads.tolist()):
            log.write(f"({1.7e9 + n / 1000:.6f}) can0 {256 + n % MESSAGES:03X}#{payload:016X}\n")
    return path


def decode_with_peer(log: Path, dbc: Path, names: set[str]) -> list[object]:
    """Decodes only the messages that Driveprint decodes too."""
    database = cantools.database.load_file(dbc, strict=False)
    wanted = {message.frame_id: message for message in database.messages if message.name in names}
    return [
        message.decode(frame.data, decode_choices=False)
        for frame in can.LogReader(log)
        if (message := wanted.get(frame.arbitration_id))
    ]


def compare(work: str, log: Path, dbc: Path, mapping: Path | None = None) -> Comparison:
    ours = partial(read_recording, log, dbc=dbc, mapping=mapping)
    words = " ".join(origin.source for origin in ours().origins.values()).split()
    names = {word.partition(".")[0] for word in words}
    return Comparison(
        work, seconds(ours), PEER, seconds(partial(decode_with_peer, log, dbc, names))
    )


def compare_tables(work: str, paths: list[Path]) -> Comparison:
    """pandas only parses. It finds no header, converts no unit or time, and checks nothing."""
    ours, peer = in_turns(
        lambda: [read_recording(path) for path in paths],
        lambda: [pd.read_csv(path) for path in paths],
    )
    return Comparison(work, ours, "pandas.read_csv", peer)


def write_gigabyte(path: Path, minute: Path) -> Path:
    """A log of one minute, again and again, on a clock that runs on."""
    lines = [line.partition(b".") for line in minute.read_bytes().splitlines(keepends=True)]
    by_second: dict[int, list[bytes]] = {}
    for whole, _, rest in lines:
        by_second.setdefault(int(whole[1:]), [b""]).append(rest)
    with path.open("wb") as log:
        second = 1_700_000_000
        while log.tell() < GIGABYTE:
            for rests in by_second.values():
                log.write((b"(%d." % (second := second + 1)).join(rests))
    return path


def resampling(log: Path, dbc: Path, mapping: Path) -> Figure:
    (trip,) = read_trips([log], dbc=dbc, mapping=mapping)
    blocks = list(trip.blocks(0.1))

    def push_all() -> None:
        resampler = Resampler(SIGNALS, rate_hz=10)
        for block in blocks:
            resampler.push(block)

    each_us = 1e6 * seconds(push_all) / len(blocks) / len(SIGNALS)
    return Figure("Resample one signal of a live block of 0.1 s", each_us, "µs")


def measure() -> Iterator[Comparison | Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        dbc, mapping = write_car(Path(scratch))
        for frames in (5_000, 300_000):
            log = write_log(Path(scratch) / "drive.log", frames)
            yield compare(f"Decode a candump log of {frames:,} frames", log, dbc, mapping)
        yield resampling(log, dbc, mapping)
        if not (data := real_data()):
            return
        logs = sorted(data.glob("owners/etios/*.csv"))
        yield compare_tables(f"Read {len(logs)} OBD-II logs of about 90 kB", logs)
        yield compare_tables("Read a Torque log of 179 columns", [*data.glob("logs/torque/a_*")])
        folder = data / "logs/can/toyota_rav4"
        dbc = folder / "toyota_new_mc_pt_generated.dbc"
        for name in ("drive.log", "rav4_20s.asc", "rav4_20s.trc", "rav4_60s.blf"):
            work = f"Decode the RAV4 drive from {Path(name).suffix}, loading its DBC too"
            yield compare(work, folder / name, dbc)
        log = write_gigabyte(Path(scratch) / "long.log", folder / "drive.log")
        _, megabytes = command_cost("inspect", log, "--dbc", dbc)
        yield Figure("Peak memory of inspect on 1 GB of the RAV4 log", megabytes, "MB")
