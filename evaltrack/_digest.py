"""The one hash behind every fingerprint and key. Stored runs depend on it: it cannot change."""

import hashlib
import json
from typing import Any


def digest(*parts: Any) -> str:
    """32 hex digits for bytes, arrays of numbers, or anything that JSON can hold."""
    sha = hashlib.sha256()
    for part in parts:
        if getattr(part, "ndim", 0):
            data = part.astype("<f8" if part.dtype.kind == "f" else "<i8").tobytes()
        elif isinstance(part, bytes):
            data = part
        else:
            data = json.dumps(part, sort_keys=True).encode()
        sha.update(len(data).to_bytes(8, "little"))
        sha.update(data)
    return sha.hexdigest()[:32]
