"""MessagePack for typed structs that hold arrays: the one format of the bus and the store."""

import hashlib
from functools import cache
from typing import Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.signedinteger[Any]]

# Going through the text gives NumPy's own instance of each type, with which every call is quicker.
_NUMERIC_DTYPES = {
    name: np.dtype(np.dtype(name).newbyteorder("<").str)
    for name in ("bool", "uint8", "int8", "int16", "int32", "int64", "float32", "float64")
}
_DTYPE_NAMES = {dtype: name for name, dtype in _NUMERIC_DTYPES.items()}


def _pack_array(array: object) -> object:
    if isinstance(array, np.generic):
        return array.item()
    if not isinstance(array, np.ndarray):
        raise NotImplementedError(f"cannot encode {type(array).__name__}")
    return {"dtype": _DTYPE_NAMES[array.dtype], "shape": array.shape, "data": array.tobytes()}


def _unpack_array(_: type, packed: Any) -> object:
    try:
        dtype = _NUMERIC_DTYPES[packed["dtype"]]
        return np.frombuffer(packed["data"], dtype).reshape(packed["shape"])
    except KeyError as error:
        raise ValueError(f"not an array of numbers: {error}") from None


encode = msgspec.msgpack.Encoder(enc_hook=_pack_array).encode


@cache
def _decoder(kind: type) -> msgspec.msgpack.Decoder[Any]:
    return msgspec.msgpack.Decoder(kind, dec_hook=_unpack_array)


def decode(data: bytes | memoryview, kind: type[T]) -> T:
    """Validate `data` as a `kind`, or raise `msgspec.DecodeError`. Arrays come back read-only."""
    hashable_kind: type = kind
    value: T = _decoder(hashable_kind).decode(data)
    return value


def content_id(data: bytes) -> str:
    """The name by which trips, networks and models are known."""
    return hashlib.sha256(data).hexdigest()[:16]
