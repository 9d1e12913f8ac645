"""Correcting a file line by line, so that only the bytes of the edited characters change."""

import codecs
import io
import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count, islice
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeAlias

from extra_tokenizers.spelling.protected import Fences

Correct: TypeAlias = Callable[[list[str]], list[dict[str, Any]]]

MAX_LINE_CHARS = 1_000_000
_MAX_LINE_BYTES = 4 * MAX_LINE_CHARS + 8  # With room for a byte-order mark and a line end.
_BATCH_LINES = 128


class Line(NamedTuple):
    """A corrected line."""

    number: int
    data: bytes
    """With its own line end, and the file's byte-order mark if it is the first."""
    text: str
    edits: list[dict[str, Any]]


def check_encoding(name: str) -> str:
    """The usual name of an encoding in which a file can be split into lines as bytes."""
    try:
        encoding = codecs.lookup(name).name.removesuffix(
            "-sig"
        )  # A byte-order mark is kept anyway.
        line_end = "\r\n".encode(encoding)
    except LookupError:
        raise ValueError(f"There is no text encoding called {name!r}.") from None
    if line_end != b"\r\n" or encoding.startswith(("iso2022", "hz", "utf-7")):
        raise ValueError(f"Files in {name} cannot be corrected. Convert them to UTF-8.")
    return encoding


def check_is_not_output(path: str) -> None:
    """Refuse an input that standard output is redirected to. `-` is standard input."""
    with suppress(OSError):  # A missing file is reported when it is opened.
        own = os.fstat(sys.stdin.fileno()) if path == "-" else Path(path).stat()
        if stat.S_ISREG(own.st_mode) and os.path.samestat(own, os.fstat(sys.stdout.fileno())):
            emptied = "" if own.st_size else ", and with > the shell has already emptied it"
            raise ValueError(
                f"{'The input' if path == '-' else path} is also the output{emptied}. To correct "
                "a file itself, use --in-place."
            )


def correct_lines(
    correct: Correct, file: IO[bytes], name: str, encoding: str, at_once: bool = False
) -> Iterator[Line]:
    """Each line of a file, corrected. With `at_once`, no line waits for later ones."""
    fences = Fences()
    lines = _read(file, name, encoding)
    while batch := [*islice(lines, 1 if at_once else _BATCH_LINES)]:
        prose = ["" if fences.is_code(line.text) else line.text for line in batch]
        for line, result in zip(batch, correct(prose), strict=True):
            yield _edited(line, result["edits"], encoding)


def rewrite(path: Path, changed: Mapping[int, bytes], before: os.stat_result) -> None:
    """Replace some lines, all at once or not at all, unless the file has changed since `before`."""
    path = path.resolve()  # A symbolic link stays one.
    with _replacing(path) as output, path.open("rb") as file:
        for number, data in enumerate(_split(file), 1):
            output.write(changed.get(number, data))
        now = path.stat()
        if (now.st_mtime_ns, now.st_size) != (before.st_mtime_ns, before.st_size):
            raise OSError(f"{path} changed while it was being corrected, and is left as it is.")


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    handle, name = tempfile.mkstemp(".tmp", ".extra-tokenizers-", path.parent)
    try:
        with os.fdopen(handle, "wb") as output:
            yield output
            output.flush()
            os.fsync(handle)
        with suppress(AttributeError, PermissionError):  # Windows, or another user's file.
            os.chown(name, path.stat().st_uid, path.stat().st_gid)
        shutil.copymode(path, name)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)


def _split(file: IO[bytes]) -> Iterator[bytes]:
    """The lines with their ends: LF, CRLF or CR. One that is too long is not read to its end."""
    reader = io.TextIOWrapper(file, "latin-1", newline="")  # One character for each byte.
    try:
        while line := reader.readline(_MAX_LINE_BYTES):
            yield line.encode("latin-1")
    finally:
        with suppress(ValueError):  # The caller has closed the file already.
            reader.detach()


def _read(file: IO[bytes], name: str, encoding: str) -> Iterator[Line]:
    for number, data in zip(count(1), _split(file)):
        try:
            text = data.decode(encoding).rstrip("\r\n") if len(data) < _MAX_LINE_BYTES else None
        except UnicodeDecodeError:
            raise ValueError(
                f"{name} is not {encoding.upper()}, from line {number} on. Name its encoding with "
                "--encoding, such as gbk or big5, or save it as UTF-8."
            ) from None
        text = text.removeprefix("\ufeff") if text and number == 1 else text
        if text is None or len(text) > MAX_LINE_CHARS:
            raise ValueError(
                f"{name}, line {number}: a line may have at most {MAX_LINE_CHARS:,} characters."
            )
        yield Line(number, data, text, [])


def _edited(line: Line, edits: list[dict[str, Any]], encoding: str) -> Line:
    """The line with those edits made that its encoding can hold.

    The other bytes are copied, not encoded again: Big5 has two codes for some characters.
    """
    edits = [edit for edit in edits if edit["new"].encode(encoding, "ignore")]
    if not edits:
        return line
    data = bytearray()
    chars = [*line.text]
    done = 0
    start = len(line.data.rstrip(b"\r\n")) - len(line.text.encode(encoding))  # Past a BOM.
    copied = 0
    for edit in edits:
        start += len(line.text[done : edit["start"]].encode(encoding))
        data += line.data[copied:start] + edit["new"].encode(encoding)
        copied = start + len(edit["old"].encode(encoding))
        done = edit["start"]
        chars[done] = edit["new"]
    return Line(line.number, bytes(data + line.data[copied:]), "".join(chars), edits)
