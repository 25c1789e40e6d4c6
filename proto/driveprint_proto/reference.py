"""Rewrites the tables of the protocol page: `python -m driveprint_proto.reference FILE`."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import inspect

from driveprint_proto.messages import Message, Request
from driveprint_proto.topics import TOPICS

_GENERATED = re.compile(r"(?<=<!-- generated -->\n).*(?=<!-- end -->)", re.DOTALL)
_PLAIN = {
    inspect.AnyType: "any",
    inspect.RawType: "any",
    inspect.NoneType: "nil",
    inspect.BoolType: "bool",
    inspect.IntType: "int",
    inspect.FloatType: "float",
    inspect.StrType: "str",
    inspect.DateType: "str, as 2025-03-14",
    inspect.BytesType: "bytes",
    inspect.CustomType: "array",
}


class _Tables:
    def __init__(self) -> None:
        self._maps: dict[str, Any] = {}

    def lines(self) -> Iterator[str]:
        header = set(Message.__struct_fields__) | set(Request.__struct_fields__)
        yield "| Published topic | Meaning | Fields |\n|---|---|---|"
        for topic in (topic for topic in TOPICS if not topic.answered_by):
            fields = self._fields(inspect.type_info(topic.message), header)
            yield f"| `{topic.name}` | {topic.meaning} | {fields} |"
        yield "\n| Request | To | Meaning | Fields | Result |\n|---|---|---|---|---|"
        for topic in (topic for topic in TOPICS if topic.answered_by):
            fields = self._fields(inspect.type_info(topic.message), header)
            result = self._name(inspect.type_info(topic.result))
            cells = (f"`{topic.name}`", str(topic.answered_by), topic.meaning, fields, result)
            yield f"| {' | '.join(cells)} |"
        yield "\n| Map | Fields |\n|---|---|"
        listed: set[str] = set()
        while waiting := [name for name in self._maps if name not in listed]:
            listed.add(waiting[0])
            yield f"| {waiting[0]} | {self._fields(self._maps[waiting[0]], set())} |"

    def _fields(self, struct: Any, omitted: set[str]) -> str:
        own = (field for field in struct.fields if field.name not in omitted)
        return ", ".join(f"`{field.encode_name}` {self._name(field.type)}" for field in own)

    def _name(self, kind: inspect.Type) -> str:
        match kind:
            case inspect.Metadata(extra={"holds": held}):
                return self._name(inspect.type_info(held))
            case inspect.StructType() | inspect.DataclassType():
                self._maps.setdefault(kind.cls.__name__, kind)
                return str(kind.cls.__name__)
            case inspect.ListType() | inspect.VarTupleType():
                return f"[{self._name(kind.item_type)}]"
            case inspect.DictType():
                return f"{{{self._name(kind.key_type)}: {self._name(kind.value_type)}}}"
            case inspect.UnionType():
                return " or ".join(map(self._name, kind.types))
            case inspect.LiteralType():
                return " or ".join(f'"{value}"' for value in sorted(map(str, kind.values)))
        return _PLAIN[type(kind)]


def with_current_tables(page: str) -> str:
    return _GENERATED.sub(lambda _: "\n".join(_Tables().lines()) + "\n", page)


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.write_text(with_current_tables(path.read_text(encoding="utf-8")), encoding="utf-8")
