"""Content digests: the identity of every skill, task, rollout and blob."""

import hashlib
import json


def digest_bytes(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def digest_json(value: object) -> str:
    """Equal JSON values get equal digests, whatever the order of their keys."""
    return digest_bytes(json.dumps(value, sort_keys=True, separators=(",", ":")).encode())
