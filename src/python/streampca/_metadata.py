"""A checkpoint's metadata: the caller's notes, and the feature names that the command line shares."""

import json
from collections.abc import Iterable, Mapping

_RESERVED = "streampca."
_NAMES = _RESERVED + "feature_names"


def encode(notes: Mapping[str, str] | None, names: Iterable[str] | None) -> dict[bytes, bytes]:
    entries = dict(notes or {})
    for key, value in entries.items():
        if not isinstance(key, str) or not isinstance(value, str):
            raise TypeError(f"metadata holds {key!r}: {value!r}; keys and values must be str")
        if key.startswith(_RESERVED):
            raise ValueError(f"metadata key {key!r}: keys that start with {_RESERVED!r} are the library's")
    if names is not None:
        entries[_NAMES] = json.dumps(list(names))
    return {
        k.encode(errors="surrogateescape"): v.encode(errors="surrogateescape") for k, v in entries.items()
    }


def decode(stored: dict[bytes, bytes]) -> tuple[dict[str, str], list[str] | None]:
    entries = {
        k.decode(errors="surrogateescape"): v.decode(errors="surrogateescape") for k, v in stored.items()
    }
    names = json.loads(entries[_NAMES]) if _NAMES in entries else None
    return {key: value for key, value in entries.items() if not key.startswith(_RESERVED)}, names
