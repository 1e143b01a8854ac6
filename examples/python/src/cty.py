"""Values in cty's MessagePack encoding, for a schema of strings."""

import enum
from typing import Any

# The package's C extension isn't built for WebAssembly, so it uses its own pure Python fallback.
import msgpack


class Unknown(enum.Enum):
    """A value that only the apply will tell."""

    UNKNOWN = enum.auto()


UNKNOWN = Unknown.UNKNOWN

Attributes = dict[str, Any]


def decode(value: bytes) -> Any:
    # Every extension type encodes an unknown value. Some carry hints, which are safe to ignore.
    return msgpack.unpackb(value, ext_hook=lambda _code, _data: UNKNOWN)


def encode(value: Attributes | None) -> bytes:
    return msgpack.Packer(default=_extension).pack(value)


def _extension(value: object) -> msgpack.ExtType:
    if value is not UNKNOWN:
        raise TypeError(f"cty has no encoding for {value!r}")
    return msgpack.ExtType(0, b"\0")
