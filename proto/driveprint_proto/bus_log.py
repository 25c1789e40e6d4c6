"""The bus in a file: a MessagePack stream of a header, then a [topic, message] pair for each."""

from collections.abc import Iterator
from pathlib import Path

import msgpack
import msgspec

from driveprint.codec import decode, encode
from driveprint.errors import RecordingError
from driveprint.outputs import OutputKind
from driveprint.recordings.trip import Trip, join_blocks
from driveprint_proto.messages import Message, Signals
from driveprint_proto.topics import BY_MESSAGE, MAX_FRAME_BYTES

FORMAT_VERSION = 1
_NAME = "driveprint bus log"
# It cannot be recorded again, so only --force replaces one.
BUS_LOG = OutputKind("a recording of the bus")
HEADER = encode([_NAME, FORMAT_VERSION])
_SIGNATURE = HEADER[:-1]


def logged(message: Message) -> bytes:
    return encode([BY_MESSAGE[type(message)].name, message])


def is_bus_log(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_SIGNATURE)) == _SIGNATURE


def logged_trips(path: Path) -> list[Trip]:
    """Each trip as it was sent, under its own vehicle and id. Blocks not heard leave a gap."""
    sendings: dict[tuple[str, str, int], list[Signals]] = {}
    for signals in _logged_signals(path):
        blocks = sendings.setdefault(signals.stream, [])
        if not blocks or signals.block.start_us >= blocks[-1].block.until_us:
            blocks.append(signals)
    fullest: dict[tuple[str, str], list[Signals]] = {}
    for (vehicle, trip, _), blocks in sendings.items():
        fullest[vehicle, trip] = max(fullest.get((vehicle, trip), []), blocks, key=_covered_us)
    if not fullest:
        raise RecordingError(f"{path}: holds no signals; record while a trip is under way")
    return [_trip(blocks) for blocks in fullest.values()]


def _covered_us(blocks: list[Signals]) -> int:
    return sum(signals.block.until_us - signals.block.start_us for signals in blocks)


def _trip(blocks: list[Signals]) -> Trip:
    whole = join_blocks(signals.block.unpacked() for signals in blocks)
    return Trip(blocks[0].setup.info, msgspec.structs.replace(whole, start_us=0))


def _logged_signals(path: Path) -> Iterator[Signals]:
    """A last message that was cut off is left out."""
    with path.open("rb") as file:
        items = msgpack.Unpacker(file, max_buffer_size=2 * MAX_FRAME_BYTES)
        try:
            if next(items, None) != [_NAME, FORMAT_VERSION]:
                raise RecordingError(f"{path}: written by a newer Driveprint; upgrade this one")
            for topic, message in items:
                if topic == BY_MESSAGE[Signals].name:
                    yield decode(encode(message), Signals)
        except (ValueError, TypeError, msgpack.UnpackException, msgspec.DecodeError) as error:
            raise RecordingError(
                f"{path}: damaged at byte {items.tell()} ({error}); cut the file off there"
            ) from None
