"""Cutting a text of any length into pieces that a model can take."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from extra_tokenizers.pinyin.han import han_positions

_SENTENCE_END = re.compile("[。！？!?\n]+[”’」』]*")


class Piece(NamedTuple):
    """A stretch of a text. Equal pieces get the same edits, wherever they are."""

    text: str
    places: frozenset[int]
    """Where it may be changed. Towards a cut, the characters are only context."""
    script: int


def cut(text: str, is_fixed: bytearray, script: int, size: int) -> Iterator[tuple[int, Piece]]:
    """Pieces of up to `size` characters, with their starts.

    Each Han character that is not fixed may change in just one of them. A longer text is cut into
    sentences, as the weights were fitted on those. Where a sentence is too long as well, its
    pieces overlap.

    >>> pieces = cut("一二三四五六七八九十", bytearray([0, 1, 1, *[0] * 7]), 1, 8)
    >>> [(start, piece.text, sorted(piece.places)) for start, piece in pieces]
    [(0, '一二三四五六七八', [0, 3, 4, 5, 6]), (6, '七八九十', [1, 2, 3])]
    """
    margin = size // 8
    done = 0
    start = 0
    while done < len(text):
        stop = len(text) > size and _SENTENCE_END.search(text, done, start + size)
        shown = stop.end() if stop else min(start + size, len(text))
        end = shown if stop or shown == len(text) else shown - margin
        han = (done + at for at in han_positions(text[done:end]))
        places = frozenset(at - start for at in han if not is_fixed[at])
        if places:
            yield start, Piece(text[start:shown], places, script)
        done = end
        start = end if stop else end - margin
