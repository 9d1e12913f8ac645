"""Cutting texts of any length into pieces that a model can take."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from extra_tokenizers.pinyin.han import han_positions
from extra_tokenizers.spelling.confusions import script_of

_SENTENCE_END = re.compile("[。！？!?\n]+[”’」』]*")


class Piece(NamedTuple):
    """A stretch of one text."""

    number: int
    """Which text it is from."""
    start: int
    text: str
    places: set[int]
    """Where it may be changed. Towards a cut, the characters are only context."""
    script: int


def cut(texts: Sequence[str], size: int, keep: Sequence[str]) -> Iterator[Piece]:
    """Pieces of up to `size` characters. Each Han character outside `keep` is open in just one.

    A longer text is cut into sentences, as the weights were set on those. Where a sentence is
    too long as well, its pieces overlap.

    >>> [(each.text, sorted(each.places)) for each in cut(["一二三四五六七八九十"], 8, ["二三"])]
    [('一二三四五六七八', [0, 3, 4, 5, 6]), ('七八九十', [1, 2, 3])]
    """
    margin = size // 8
    for number, text in enumerate(texts):
        script, done, start = script_of(text), 0, 0
        while done < len(text):
            stop = len(text) > size and _SENTENCE_END.search(text, done, start + size)
            shown = stop.end() if stop else min(start + size, len(text))
            end = shown if stop or shown == len(text) else shown - margin
            places = {done + at for at in han_positions(text[done:end])}
            for word in filter(None, keep):
                at = max(done - len(word), -1)
                while (at := text.find(word, at + 1, end + len(word))) >= 0:
                    places.difference_update(range(at, at + len(word)))
            if places:
                own = {at - start for at in places}
                yield Piece(number, start, text[start:shown], own, script)
            done, start = end, end if stop else end - margin
