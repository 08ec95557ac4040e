"""The caller's notes in a checkpoint."""

from collections.abc import Mapping

_RESERVED = "streampca."


def encode(notes: Mapping[str, str] | None) -> dict[bytes, bytes]:
    entries = dict(notes or {})
    for key, value in entries.items():
        if not isinstance(key, str) or not isinstance(value, str):
            raise TypeError(f"metadata holds {key!r}: {value!r}; keys and values must be str")
        if key.startswith(_RESERVED):
            raise ValueError(f"metadata key {key!r}: keys that start with {_RESERVED!r} are the library's")
    return {
        k.encode(errors="surrogateescape"): v.encode(errors="surrogateescape") for k, v in entries.items()
    }


def decode(stored: dict[bytes, bytes]) -> dict[str, str]:
    entries = {
        k.decode(errors="surrogateescape"): v.decode(errors="surrogateescape") for k, v in stored.items()
    }
    return {key: value for key, value in entries.items() if not key.startswith(_RESERVED)}
