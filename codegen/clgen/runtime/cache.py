"""The disk cache: one checksummed file per entry, with no locks and no index.

An entry appears by an atomic rename, and whatever is wrong with one makes it a miss. So any number
of processes can share the cache, and the worst that a fault can cause is a rebuild.
"""

import hashlib
import json
import os
import re
import stat
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias, get_args

import platformdirs

from clgen.spec.errors import SpecError

Kind: TypeAlias = Literal["sources", "binaries"]
KINDS: tuple[Kind, ...] = get_args(Kind)
MEGABYTE = 10**6

_DEFAULT_MAX_MB = 512
_MAGIC = b"clgen cache 1\n"
_HEADER_BYTES = len(_MAGIC) + hashlib.sha256().digest_size
# CLGEN_CACHE_DIR may name a folder with other files in it. Only names like these are ours.
_OUR_NAME = re.compile(r"[0-9a-f]{64}\.clgen(\.\w+\.tmp)?")
_ABANDONED_AFTER_SECONDS = 3600


class Entry(NamedTuple):
    kind: Kind
    path: Path
    bytes: int
    last_used: float


def directory() -> Path:
    chosen = os.environ.get("CLGEN_CACHE_DIR")
    return Path(os.path.expanduser(chosen)) if chosen else platformdirs.user_cache_path("clgen")


def max_bytes() -> int:
    text = os.environ.get("CLGEN_CACHE_MAX_MB", "").strip() or str(_DEFAULT_MAX_MB)
    if not text.isdecimal():
        raise SpecError(f"CLGEN_CACHE_MAX_MB must be a whole number of megabytes, not {text!r}")
    return int(text) * MEGABYTE


def make_key(*parts: object) -> str:
    """A key that changes with any of these JSON values."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def load(kind: Kind, key: str) -> bytes | None:
    """What was stored under the key, if it is whole and nobody else could have written it."""
    path = _path(kind, key)
    try:
        with path.open("rb") as file:
            if not _is_private(os.fstat(file.fileno())):
                return None
            header, payload = file.read(_HEADER_BYTES), file.read()
    except OSError:
        return None
    if header != _header(key, payload):
        return None
    with suppress(OSError):
        os.utime(path)
    return payload


def store(kind: Kind, key: str, payload: bytes) -> None:
    """Keep the payload if the disk and the size cap allow it."""
    limit = max_bytes()
    if _HEADER_BYTES + len(payload) > limit:
        return
    path = _path(kind, key)
    with suppress(OSError):
        directory().mkdir(mode=0o700, parents=True, exist_ok=True)
        path.parent.mkdir(mode=0o700, exist_ok=True)
        descriptor, temporary = tempfile.mkstemp(".tmp", f"{path.name}.", path.parent)
        try:
            with open(descriptor, "wb") as file:
                file.write(_header(key, payload) + payload)
            os.replace(temporary, path)
        finally:
            Path(temporary).unlink(missing_ok=True)
    prune(limit)


def entries() -> list[Entry]:
    """Our files, least recently used first, with those that killed writers left behind."""
    found = []
    for kind in KINDS:
        for path in _files(directory() / kind):
            with suppress(OSError):  # Another process may have pruned it just now.
                status = path.stat()
                found.append(Entry(kind, path, status.st_size, status.st_mtime))
    return sorted(found, key=lambda entry: entry.last_used)


def prune(limit: int) -> list[Entry]:
    """Remove the least recently used entries until `limit` bytes are left, and return them."""
    present = entries()
    excess = sum(entry.bytes for entry in present) - limit
    removed = []
    for entry in present:
        if excess > 0 or limit == 0 or _is_abandoned(entry):
            with suppress(OSError):
                entry.path.unlink(missing_ok=True)
                excess -= entry.bytes
                removed.append(entry)
    return removed


def _path(kind: Kind, key: str) -> Path:
    return directory() / kind / f"{key}.clgen"


def _files(folder: Path) -> list[Path]:
    try:
        return [folder / name for name in os.listdir(folder) if _OUR_NAME.fullmatch(name)]
    except OSError:
        return []


def _header(key: str, payload: bytes) -> bytes:
    """The checksum covers the key, so an entry is void under another's name."""
    return _MAGIC + hashlib.sha256(key.encode() + payload).digest()


def _is_private(status: os.stat_result) -> bool:
    if os.name != "posix":
        return True
    return status.st_uid == os.geteuid() and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


def _is_abandoned(entry: Entry) -> bool:
    return entry.path.suffix == ".tmp" and time.time() - entry.last_used > _ABANDONED_AFTER_SECONDS
