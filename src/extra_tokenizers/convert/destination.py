"""The folder that a conversion or an export writes. It appears whole or not at all."""

import glob
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from extra_tokenizers.checkpoint.saving import install, scratch_folder


def check_destination(source: str, dest: Path) -> None:
    """Refuse a folder that has something in it, or that lies in the source."""
    if dest.is_dir():
        _check_holds_no_leftovers(dest)
    if dest.exists() and (not dest.is_dir() or any(dest.iterdir())):
        raise ValueError(f"{dest} exists and is not an empty folder. Choose another destination.")
    if Path(source).is_dir() and dest.is_relative_to(Path(source).resolve()):
        raise ValueError(f"{dest} is inside the source, which is never changed. Choose another.")


def _check_holds_no_leftovers(dest: Path) -> None:
    """Name what a killed run left in a folder that looks empty. It may be in use, so it stays."""
    leftovers = set(dest.glob(glob.escape(_scratch_prefix(dest)) + "[0-9a-f]" * 16))
    if leftovers and leftovers == set(dest.iterdir()):
        names = ", ".join(sorted(path.name for path in leftovers))
        raise ValueError(
            f"{dest} holds only the hidden {names}, from a run that was killed or is still "
            "going. Delete that, or choose another destination."
        )


def _scratch_prefix(dest: Path) -> str:
    return f".{dest.name}-"


@contextmanager
def appearing_whole(dest: Path) -> Iterator[Path]:
    """Give a hidden folder, whose content appears in `dest` once the block has ended well.

    A `dest` that exists is kept, with its mode and owner: it may be a mount, or a shell's folder.
    """
    is_new = not dest.exists()
    dest.parent.mkdir(parents=True, exist_ok=True)
    with scratch_folder(dest.parent if is_new else dest, _scratch_prefix(dest)) as scratch:
        folder = scratch / "converted"
        folder.mkdir()
        yield folder
        if is_new:
            folder.rename(dest)
        else:
            install(folder, dest, "", ())
