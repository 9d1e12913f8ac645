"""Replacing a file's content all at once, without changing who can read or write it."""

import errno
import os
import stat
import tempfile
from pathlib import Path


def replace(path: Path, data: bytes, before: os.stat_result) -> None:
    """Write a new file beside it and rename that, unless it has changed since `before`."""
    check_may_replace(path, before)
    target = path.resolve()  # A symbolic link stays one.
    handle, name = tempfile.mkstemp(".tmp", ".extra-tokenizers-", target.parent)
    new = Path(name)
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(handle)
        _copy_permissions(path, new)
        now = target.stat()
        if (now.st_mtime_ns, now.st_size) != (before.st_mtime_ns, before.st_size):
            raise OSError(f"{path} changed while it was being corrected, and is left as it is.")
        new.replace(target)
    finally:
        new.unlink(missing_ok=True)


def check_may_replace(path: Path, status: os.stat_result) -> None:
    """Refuse a file that must not be replaced. A rename would succeed even on a read-only one."""
    if not stat.S_ISREG(status.st_mode):
        cause = "it is not a regular file"
    elif not (status.st_mode & 0o222 and os.access(path, os.W_OK)):
        cause = "it is not writable"
    elif status.st_nlink > 1:
        cause = "it has other hard links, which would keep the old text"
    else:
        return
    raise OSError(f"{path} is left as it is: {cause}.")


def _copy_permissions(old: Path, new: Path) -> None:
    """Copy the owner, the mode and the extended attributes, among which Linux keeps ACLs."""
    wanted = old.stat()
    actual = new.stat()
    try:
        if (wanted.st_uid, wanted.st_gid) != (actual.st_uid, actual.st_gid):
            os.chown(new, wanted.st_uid, wanted.st_gid)
    except OSError:
        raise OSError(f"{old} is left as it is: its owner and group could not be kept.") from None
    attributes = _attributes(old)
    inherited = _attributes(new)  # Such as the folder's default ACL.
    try:
        for name in inherited.keys() - attributes.keys():
            os.removexattr(new, name)
        for name, value in attributes.items() - inherited.items():
            os.setxattr(new, name, value)
    except OSError as error:
        raise OSError(
            f"{old} is left as it is: its extended attributes could not be kept ({error.strerror})."
        ) from None
    new.chmod(stat.S_IMODE(wanted.st_mode))


def _attributes(path: Path) -> dict[str, bytes]:
    """Read a file's extended attributes. Only Linux, and only some file systems, have them."""
    try:
        names = os.listxattr(path) if hasattr(os, "listxattr") else []
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise
        names = []
    return {name: os.getxattr(path, name) for name in names}
