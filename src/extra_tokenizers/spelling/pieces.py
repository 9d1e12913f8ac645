"""Cutting a text of any length into pieces that a model can take."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from extra_tokenizers.pinyin.han import han_positions
from extra_tokenizers.spelling.protected import LINE

_SENTENCE_END = re.compile("[。！？!?]+[”’」』]*")


class TextPiece(NamedTuple):
    """A stretch of a text. Equal pieces get the same edits, wherever they are."""

    text: str
    places: frozenset[int]
    """Where it may be changed. Towards a cut, the characters are only context."""
    script: int


def cut(text: str, is_fixed: bytearray, script: int, size: int) -> Iterator[tuple[int, TextPiece]]:
    """Yield pieces of up to `size` characters, with their starts.

    Each Han character that is not fixed may change in just one of them. A line is one piece if it
    fits. A longer one is cut into sentences, as the weights were fitted on those. Where a sentence
    is too long as well, its pieces overlap.

    >>> pieces = cut("一二三四五六七八九十", bytearray([0, 1, 1, *[0] * 7]), 1, 8)
    >>> [(start, piece.text, sorted(piece.places)) for start, piece in pieces]
    [(0, '一二三四五六七八', [0, 3, 4, 5, 6]), (6, '七八九十', [1, 2, 3])]
    """
    for line in LINE.finditer(text):
        for start, end, open_start, open_end in _cut_line(text, *line.span(), size):
            positions = (open_start + index for index in han_positions(text[open_start:open_end]))
            places = frozenset(position - start for position in positions if not is_fixed[position])
            if places:
                yield start, TextPiece(text[start:end], places, script)


def around(text: str, position: int, size: int) -> tuple[str, int]:
    """Take up to `size` characters of the line around a position, and its place among them.

    >>> around("一\\n二三四五六", 3, 6)
    ('二三四五', 1)
    """
    before = text[max(position - size // 2, 0) : position + 1].splitlines()[-1][:-1]
    after = text[position : position + size // 2].splitlines()[0]
    return before + after, len(before)


def _cut_line(text: str, start: int, line_end: int, size: int) -> Iterator[tuple[int, ...]]:
    """Yield each piece's start and end, and those of its part that may be changed."""
    is_long = line_end - start > size
    margin = size // 8
    open_start = start
    while open_start < line_end:
        end = min(start + size, line_end)
        sentence_end = _SENTENCE_END.search(text, open_start, end) if is_long else None
        if sentence_end:
            end = sentence_end.end()
        overlap = 0 if sentence_end or end == line_end else margin
        yield start, end, open_start, end - overlap
        open_start = end - overlap
        start = open_start - overlap
