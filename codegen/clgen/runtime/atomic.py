"""Writing a user's file so that it is either whole or untouched."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from clgen.spec.errors import SpecError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft to write. It takes the place of `path` if the block ends without an error."""
    final = path.resolve()
    if final.exists() and not final.is_file():
        raise SpecError(f"cannot write {path}: it is not a regular file")
    draft = final.with_name(f".clgen-{uuid.uuid4().hex}.tmp")
    try:
        final.parent.mkdir(parents=True, exist_ok=True)
        draft.touch()
        try:
            yield draft
            if final.exists():
                shutil.copymode(final, draft)
            draft.replace(final)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise SpecError(f"cannot write {path}: {error.strerror or error}") from None
