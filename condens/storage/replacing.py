"""Writing a file whole or not at all, with the access rights of the one that it replaces."""

import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from condens.errors import InputError

# Where Linux keeps a file's access control list.
ACCESS_LIST = "system.posix_acl_access"


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a draft beside the file that `path` leads to, which then takes that file's place."""
    path = path.resolve()
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise InputError(f'"{path}" is a device, pipe or socket. Save to an ordinary file.')
    draft = path.with_name(f".condens-{secrets.token_hex(8)}.tmp")
    try:
        old = path.stat() if path.is_file() else None
        # Whoever opens a file keeps their access, so the draft starts as its owner's alone.
        mode = 0o666 if old is None else old.st_mode & 0o600
        with open(draft, "xb", opener=partial(os.open, mode=mode)) as file:
            if old is not None:
                _copy_access(path, old, file.fileno())
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        error.filename = str(path)  # not the draft's name, which the user never gave
        raise
    finally:
        draft.unlink(missing_ok=True)


def _copy_access(path: Path, old: os.stat_result, draft: int) -> None:
    """Give the draft the old file's owner, group and permissions, as far as the system allows."""
    if sys.platform == "win32":
        return
    for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
        with suppress(OSError):
            os.fchown(draft, owner, group)
    mode = old.st_mode & 0o777
    same_group = os.fstat(draft).st_gid == old.st_gid
    if not same_group:
        # The groups' members change places with everyone else, so both get what both had.
        shared = (mode >> 3) & mode & 0o007
        mode = (mode & 0o700) | (shared << 3) | shared
    if sys.platform == "linux":
        with suppress(OSError):
            os.removexattr(draft, ACCESS_LIST)  # one that it inherited from the folder
        if same_group:
            with suppress(OSError):
                os.setxattr(draft, ACCESS_LIST, os.getxattr(path, ACCESS_LIST))
    # Some file systems have no permissions to set.
    with suppress(OSError):
        os.fchmod(draft, mode)
