from pathlib import Path

import msgpack
import numpy as np

from driveprint_proto.messages import Infer, Notice, Question
from driveprint_proto.reference import with_current_tables
from driveprint_proto.topics import TOPICS, pack, prefix


def test_the_protocol_page_is_current():
    page = (Path(__file__).parents[2] / "docs/protocol.md").read_text(encoding="utf-8")
    assert page == with_current_tables(page), "run the command that the page names"
    assert all(f"| `{topic.name}` |" in page for topic in TOPICS)


def test_a_frame_is_plain_messagepack_behind_its_topic():
    frame = pack(Infer(vehicle="van1", questions=[Question("n", np.array([[1, -2]], np.int16))]))
    topic, _, payload = frame.partition(b"\0")
    message = msgpack.unpackb(payload)
    assert topic == b"infer/van1"
    inputs = message["questions"][0]["inputs"]
    assert inputs == {"dtype": "int16", "shape": [1, 2], "data": b"\x01\x00\xfe\xff"}
    assert message.keys() >= {"version", "vehicle", "trip", "epoch", "seq", "t"}


def test_a_vehicle_is_not_mistaken_for_one_with_a_longer_name():
    frame = pack(Notice(vehicle="van10", text=""))
    assert frame.startswith(prefix(Notice, "van10"))
    assert not frame.startswith(prefix(Notice, "van1"))
