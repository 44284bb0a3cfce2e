"""Array types, and the stored form of records that hold arrays: versioned JSON plus raw bytes."""

from typing import Any, TypeAlias, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from broker.errors import UnavailableError

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]

FORMAT = 1
T = TypeVar("T")


class _Packed(msgspec.Struct):
    format: int
    json: bytes
    buffers: list[memoryview]


def pack(record: object) -> bytes:
    """Serialise a msgspec Struct whose fields may be numpy arrays and `csr_array`s."""
    buffers: list[memoryview] = []

    def encode(value: Any) -> Any:
        if isinstance(value, csr_array):
            return [value.data, value.indices, value.indptr, value.shape]
        if isinstance(value, np.ndarray):
            buffers.append(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data)
            return [len(buffers) - 1, value.dtype.str, value.shape]
        return value.item()

    json = msgspec.json.encode(record, enc_hook=encode)
    return msgspec.msgpack.encode(_Packed(FORMAT, json, buffers))


def unpack(data: bytes, shape: type[T]) -> T:
    """The inverse of `pack`. Its arrays are read-only."""
    packed = msgspec.msgpack.decode(data, type=_Packed)
    if packed.format != FORMAT:
        raise UnavailableError(
            f"a stored model has format {packed.format}, and this release reads {FORMAT}. "
            "Run the release that wrote it, or a later one."
        )

    def array(position: int, dtype: str, dimensions: list[int]) -> NDArray[Any]:
        # A view would keep all of `data` alive, and is seldom aligned, which slows numpy.
        flat = np.frombuffer(packed.buffers[position], np.uint8).copy().view(dtype)
        flat.flags.writeable = False
        return flat.reshape(dimensions)

    # Not recursive: a closure that names itself holds `data` until the next collection.
    def decode(kind: Any, value: Any) -> Any:
        if kind is not csr_array:
            return array(*value)
        *parts, dimensions = value
        return csr_array(tuple(array(*part) for part in parts), shape=dimensions)

    return msgspec.json.decode(packed.json, type=shape, dec_hook=decode)
