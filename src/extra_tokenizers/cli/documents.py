"""A file as text, and back, so that only the bytes of the edited characters change."""

import codecs
import os
import re
import stat
import sys
from bisect import bisect_right
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from extra_tokenizers.spelling.draft import Edit

STDIN = "-"
MAX_BYTES = 50_000_000
MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdown", ".mkd", ".mdx")
TEXT_SUFFIX = ".txt"

_BYTE_ORDER_MARK = "\ufeff"
_LINE_END = re.compile(r"\r\n?|\n")


@dataclass(frozen=True)
class Document:
    """A file, standard input, or one line that was typed."""

    path: str
    data: bytes
    encoding: str
    text: str
    """Without a byte-order mark."""
    status: os.stat_result | None = None
    """A file's, from before it was read."""

    @classmethod
    def read(cls, path: str, encoding: str) -> Self:
        if path == STDIN:
            return cls.decode(path, sys.stdin.buffer.read(MAX_BYTES + 1), encoding)
        status = Path(path).stat()
        with Path(path).open("rb") as file:
            return cls.decode(path, file.read(MAX_BYTES + 1), encoding, status)

    @classmethod
    def decode(
        cls, path: str, data: bytes, encoding: str, status: os.stat_result | None = None
    ) -> Self:
        if len(data) > MAX_BYTES:
            raise ValueError(
                f"{_name(path)} is over the limit of {MAX_BYTES // 10**6} MB. Split it."
            )
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError as error:
            line = len(data[: error.start + 1].splitlines())
            raise ValueError(
                f"{_name(path)} is not {encoding.upper()}, from line {line} on. Name its encoding "
                "with --encoding, such as gbk or big5, or save it as UTF-8."
            ) from None
        return cls(path, data, encoding, text.removeprefix(_BYTE_ORDER_MARK), status)

    @property
    def name(self) -> str:
        return _name(self.path)

    @property
    def is_markdown(self) -> bool:
        return Path(self.path).suffix.lower() in MARKDOWN_SUFFIXES

    @cached_property
    def lines(self) -> list[tuple[int, int]]:
        """Where each line starts and ends in the text, without its LF, CRLF or CR."""
        line_ends = list(_LINE_END.finditer(self.text))
        starts = [0, *(line_end.end() for line_end in line_ends)]
        ends = [*(line_end.start() for line_end in line_ends), len(self.text)]
        lines = list(zip(starts, ends, strict=True))
        return lines if starts[-1] < len(self.text) else lines[:-1]

    def line_index(self, position: int) -> int:
        return bisect_right(self.lines, position, key=lambda line: line[0]) - 1

    def can_hold(self, edit: Edit) -> bool:
        return bool(edit["new"].encode(self.encoding, "ignore"))

    def with_edits(self, edits: list[Edit]) -> bytes:
        """Return the edited bytes. The rest is copied: Big5 has two codes for some characters."""
        parts = []
        copied_bytes = 0
        byte_offset = len(self.data) - len(self.text.encode(self.encoding))  # A byte-order mark.
        position = 0
        for edit in edits:
            byte_offset += len(self.text[position : edit["start"]].encode(self.encoding))
            position = edit["start"]
            parts += [self.data[copied_bytes:byte_offset], edit["new"].encode(self.encoding)]
            copied_bytes = byte_offset + len(edit["old"].encode(self.encoding))
        return b"".join([*parts, self.data[copied_bytes:]])


def _name(path: str) -> str:
    return "<stdin>" if path == STDIN else path


def check_encoding(name: str) -> str:
    """Return an encoding's usual name. Refuse one in which a character cannot be swapped alone."""
    try:
        encoding = codecs.lookup(name).name.removesuffix("-sig")  # The mark is kept anyway.
        line_end = "\r\n".encode(encoding)
    except LookupError:
        raise ValueError(f"There is no text encoding called {name!r}.") from None
    if line_end != b"\r\n" or encoding.startswith(("iso2022", "hz", "utf-7")):
        raise ValueError(f"Files in {name} cannot be corrected. Convert them to UTF-8.")
    return encoding


def check_is_not_output(path: str) -> None:
    """Refuse an input that standard output is redirected to."""
    with suppress(OSError):  # A missing file is reported when it is opened.
        status = os.fstat(sys.stdin.fileno()) if path == STDIN else Path(path).stat()
        if stat.S_ISREG(status.st_mode) and os.path.samestat(status, os.fstat(sys.stdout.fileno())):
            emptied = "" if status.st_size else ", and with > the shell has already emptied it"
            raise ValueError(
                f"{'The input' if path == STDIN else path} is also the output{emptied}. To correct "
                "a file itself, use --in-place."
            )
