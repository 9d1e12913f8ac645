"""Cutting texts of any length into pieces that a model can take."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from extra_tokenizers.pinyin.han import han_positions
from extra_tokenizers.spelling.confusions import script_of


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

    >>> [(each.text, sorted(each.places)) for each in cut(["一二三四五六七八九十"], 8, ["二三"])]
    [('一二三四五六七八', [0, 3, 4, 5, 6]), ('七八九十', [1, 2, 3])]
    """
    margin = size // 8
    for number, text in enumerate(texts):
        script, done = script_of(text), 0
        while done < len(text):
            start = max(done - margin, 0)
            end = start + size - margin if start + size < len(text) else len(text)
            places = {done + at for at in han_positions(text[done:end])}
            for word in filter(None, keep):
                at = max(done - len(word), -1)
                while (at := text.find(word, at + 1, end + len(word))) >= 0:
                    places.difference_update(range(at, at + len(word)))
            if places:
                own = {at - start for at in places}
                yield Piece(number, start, text[start : start + size], own, script)
            done = end
