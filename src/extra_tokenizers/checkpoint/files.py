"""Reading a checkpoint's text files as people really have them, or saying what is wrong."""

import codecs
import hashlib
import json
from pathlib import Path

from extra_tokenizers.utils.aliases import FilePath, JsonObject

MAX_DEPTH = 64
"""How deeply JSON may nest. A tokenizer's files go about eight deep."""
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


def read_verbatim(path: FilePath) -> str:
    """Read a UTF-8 file. A byte-order mark is dropped, and line ends become LF."""
    check_not_pointer(path)
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f"{path} is not valid UTF-8 at line {line}: it has another encoding or is cut off. "
            "Save it as UTF-8, or download it again."
        ) from None


def read_text(path: FilePath) -> str:
    """Read a file without the blank lines at its end, and refuse an empty one."""
    text = read_verbatim(path).rstrip(" \t\n")
    if not text:
        raise ValueError(f"{path} is empty.")
    return text


def read_lines(path: FilePath) -> list[str]:
    """Read a file's lines, stripped. U+2028 is a token in BERT's list, and so ends no line."""
    return [line.strip(" \t") for line in read_text(path).split("\n")]


def read_json(path: FilePath) -> JsonObject:
    """Read a file that holds one JSON object."""
    text = read_text(path)
    try:
        content = json.loads(text)
        too_deep = _is_too_deep(content)
    except RecursionError:
        too_deep = True
    except ValueError as error:
        raise ValueError(f"{path} is not valid JSON, and may be cut off: {error}.") from None
    if too_deep:
        raise ValueError(f"{path} is nested more than {MAX_DEPTH} levels deep, which is the limit.")
    if not isinstance(content, dict):
        raise ValueError(f"{path} must hold a JSON object, but holds a {type(content).__name__}.")
    return content


def write_json(path: Path, content: object, *, indent: int | None = None) -> None:
    """Write UTF-8, whatever the locale."""
    path.write_text(json.dumps(content, ensure_ascii=False, indent=indent) + "\n", encoding="utf-8")


def checksum(path: Path) -> str:
    """Hash a file, whatever its line ends, its indentation and its byte-order mark."""
    content = path.read_bytes().removeprefix(codecs.BOM_UTF8).translate(None, b" \t\r\n")
    return hashlib.sha256(content).hexdigest()[:32]


def _is_too_deep(content: object) -> bool:
    level = [content] if isinstance(content, dict | list) else []
    for _ in range(MAX_DEPTH):
        inner = (value.values() if type(value) is dict else value for value in level)
        level = [item for items in inner for item in items if type(item) in (dict, list)]
    return bool(level)
