"""Finding the documents in a folder that are its owner's own."""

import os
import subprocess
from pathlib import Path
from typing import NamedTuple

from extra_tokenizers.cli.documents import MARKDOWN_SUFFIXES, TEXT_SUFFIX

_DEPENDENCY_FOLDERS = {
    "__pypackages__",
    "bower_components",
    "node_modules",
    "site-packages",
    "third_party",
    "vendor",
    "venv",
}
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")


class Search(NamedTuple):
    """The documents in a folder."""

    files: list[Path]
    git_error: str | None
    """Why git could not say what it ignores. If it is set, `files` may hold ignored ones."""


class _GitError(Exception):
    """git is missing, or refuses a repository, as it does one that has another owner."""


def find_files(root: Path) -> Search:
    """Find a folder's Markdown and `.txt` files, but for hidden or ignored ones and dependencies.

    No link is followed. What one points to inside the folder is found in its own place.
    """
    files = []
    git_error = None
    ignored: set[Path] = set()
    for name, subfolders, filenames in os.walk(root, onerror=_raise):
        folder = Path(name)
        if folder == root or (folder / ".git").exists():
            try:
                ignored |= _ignored_by_git(folder)
            except _GitError as error:
                git_error = str(error)
        subfolders[:] = [
            path.name
            for path in _visible(folder, subfolders, ignored)
            if not _holds_dependencies(path)
        ]
        for path in _visible(folder, filenames, ignored):
            if path.suffix.lower() in (*MARKDOWN_SUFFIXES, TEXT_SUFFIX) and path.is_file():
                files.append(path)
    return Search(files, git_error)


def _visible(folder: Path, names: list[str], ignored: set[Path]) -> list[Path]:
    paths = [folder / name for name in sorted(names) if not name.startswith(".")]
    return [path for path in paths if path not in ignored and not path.is_symlink()]


def _holds_dependencies(folder: Path) -> bool:
    is_environment = any((folder / mark).exists() for mark in _ENVIRONMENT_MARKS)
    return is_environment or folder.name in _DEPENDENCY_FOLDERS


def _ignored_by_git(folder: Path) -> set[Path]:
    """Return what git ignores in a folder. Outside a repository that is nothing."""
    absolute = folder.resolve()
    if not any((parent / ".git").exists() for parent in (absolute, *absolute.parents)):
        return set()
    is_top = (absolute / ".git").exists()
    if not is_top and _git(folder, "check-ignore", str(absolute), may_find_nothing=True):
        return set()  # It is ignored as a whole, but the user has named it.
    listed = _git(folder, "ls-files", "-z", "-o", "--ignored", "--exclude-standard", "--directory")
    return {folder / os.fsdecode(name) for name in listed.split(b"\0") if name}


def _git(folder: Path, *arguments: str, may_find_nothing: bool = False) -> bytes:
    # A repository's own settings must not start a program, nor a hook's point to another one.
    command = ["git", "-c", "core.fsmonitor=false", *arguments]
    environment = {
        name: value
        for name, value in os.environ.items()
        if name not in ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE")
    }
    try:
        result = subprocess.run(command, cwd=folder, env=environment, capture_output=True)
    except OSError as error:
        raise _GitError(f"git could not be started: {error.strerror}.") from error
    if result.returncode == 0 or (may_find_nothing and result.returncode == 1):
        return result.stdout
    raise _GitError(" ".join(result.stderr.decode(errors="replace").split()) or "git failed.")


def _raise(error: OSError) -> None:
    raise error
