"""The files that a subclass of `ExtraTokenizer` names in its `extra_files`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from extra_tokenizers.checkpoint.contents import TokenizerFiles
from extra_tokenizers.checkpoint.files import check_not_pointer
from extra_tokenizers.utils.aliases import FilePath


def find(
    files: TokenizerFiles, names: Sequence[str], given: Mapping[str, FilePath | bytes]
) -> dict[str, FilePath | bytes]:
    """Return the checkpoint's path for each name, unless the caller has given that file."""
    sources = {}
    for name in names:
        source = given.get(name) or files.find(name)
        if source is None:
            raise OSError(f"{files.checkpoint.name} lacks {name}, which this tokenizer needs.")
        sources[name] = source
    return sources


def read(names: Sequence[str], given: Mapping[str, FilePath | bytes]) -> dict[str, bytes]:
    """Read the files, so that they go with the tokenizer into its pickle and its fingerprint."""
    contents = {}
    for name in names:
        source = given.get(name)
        if source is None:
            raise TypeError(f"This tokenizer needs files={{{name!r}: path}}.")
        if not isinstance(source, bytes):
            check_not_pointer(source)
            source = Path(source).read_bytes()
        contents[name] = source
    return contents


def write(contents: Mapping[str, bytes], folder: Path, prefix: str) -> list[Path]:
    """Write the files into a saved folder, and return their paths."""
    paths = [folder / f"{prefix}{name}" for name in contents]
    for path, content in zip(paths, contents.values(), strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return paths
