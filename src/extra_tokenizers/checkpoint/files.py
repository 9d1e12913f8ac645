"""Reading a checkpoint's text files as people really have them, or saying what is wrong."""

import codecs
import json
import os
from pathlib import Path
from typing import Any, TypeAlias

FilePath: TypeAlias = str | os.PathLike[str]

_LFS_POINTER = b"version https://git-lfs"


def check_not_pointer(path: FilePath) -> None:
    """Refuse the few lines that Git leaves in place of a large file."""
    with Path(path).open("rb") as file:
        start = file.read(64)
    if start.removeprefix(codecs.BOM_UTF8).startswith(_LFS_POINTER):
        raise ValueError(
            f"{path} is a Git LFS pointer, not the file itself. Run `git lfs pull` in its folder, "
            "or download the file again."
        )


def read_text(path: FilePath) -> str:
    """A UTF-8 file, without a byte-order mark or blank lines at the end, and with LF line ends."""
    check_not_pointer(path)
    data = Path(path).read_bytes()
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in data[:16]:
        raise ValueError(f"{path} is in UTF-16 or is not text. Save it with the encoding UTF-8.")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f"{path} is not valid UTF-8 at line {line}: it has another encoding or is cut off. "
            "Save it as UTF-8, or download it again."
        ) from None
    # Dropping CR, not translating it, keeps the line numbers of a file converted to CRLF twice.
    text = text.replace("\r", "" if "\n" in text else "\n").rstrip(" \t\n")
    if not text:
        raise ValueError(f"{path} is empty.")
    return text


def read_lines(path: FilePath) -> list[str]:
    """The lines, without blanks at their ends. U+2028 is a token in BERT's list, not a break."""
    return [line.strip(" \t") for line in read_text(path).split("\n")]


def read_json(path: FilePath) -> dict[str, Any]:
    """A file that holds one JSON object."""
    try:
        content = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise ValueError(f"{path} is not valid JSON, and may be cut off: {error}.") from None
    if not isinstance(content, dict):
        raise ValueError(f"{path} must hold a JSON object, but holds a {type(content).__name__}.")
    return content


def write_json(path: Path, content: Any, *, indent: int | None = None) -> None:
    """Write UTF-8, whatever the locale."""
    path.write_text(json.dumps(content, ensure_ascii=False, indent=indent) + "\n", encoding="utf-8")


def check_vocab(vocab: Any, source: FilePath) -> dict[str, int]:
    """Return `vocab` if it maps tokens to distinct ids."""
    if not (
        isinstance(vocab, dict)
        and vocab
        and all(type(index) is int and index >= 0 for index in vocab.values())
        and len(set(vocab.values())) == len(vocab)
    ):
        raise ValueError(f"{source}: the vocabulary must map each token to an id of its own.")
    return vocab
