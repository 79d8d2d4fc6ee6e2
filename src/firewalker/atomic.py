"""Writes a file whole or not at all."""

import os
import shutil
from pathlib import Path

from firewalker.errors import BadInput


def write_atomically(path: Path, content: bytes) -> None:
    """After a power cut or a full disk, `path` holds either its old content or all of the new."""
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise BadInput(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        if draft.exists():
            draft.unlink()
