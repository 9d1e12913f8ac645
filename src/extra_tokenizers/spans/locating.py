"""Moving an entity or an answer to the text that its annotation quotes.

Annotation tools count in other ways than Python does. So first, one way of counting is looked for
that fits all of a row's spans. Failing that, each span goes to its nearest occurrence.
"""

import json
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import regex

from extra_tokenizers.spans.scripts import count_unspaced

_ASTRAL = re.compile("[\U00010000-\U0010ffff]")
_GRAPHEME = regex.compile(r"\X")
_NUMBER = re.compile(r"(?=(-?[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?))")


def spellings_of(number: Any, text: str, start: object = None) -> list[str]:
    """Return how a quoted text that has become a number may have been spelled.

    In a list of mixed types, `load_dataset("json")` reads the string "1.50" as JSON. With a
    `start`, the nearest spelling in `text` is the only one.

    >>> spellings_of(1.5, "1.5米，1.50元", 5), spellings_of(1.5, "1.50元")
    (['1.50'], ['1.50', '1.5'])
    """
    plain = json.dumps(number) if isinstance(number, bool) else str(number)
    if not isinstance(number, float):
        return [plain]
    found = {
        match.start(): match[1] for match in _NUMBER.finditer(text) if float(match[1]) == number
    }
    if found and isinstance(start, int | float):
        return [found[min(found, key=lambda position: abs(position - start))]]
    return list(dict.fromkeys([*found.values(), plain]))


def first_astral(text: str) -> int:
    """Find the first character above U+FFFF, from which on UTF-16 counts otherwise."""
    match = _ASTRAL.search(text)
    return match.start() if match else len(text)


def first_of_several_units(text: str) -> tuple[int, str]:
    """Return the first grapheme cluster that is several UTF-16 units, after its position.

    Up to there, characters, UTF-16 units and graphemes all count alike.

    >>> first_of_several_units("好👍🏽"), first_of_several_units("好")
    ((1, '👍🏽'), (1, ''))
    """
    for cluster in _GRAPHEME.finditer(text):
        if len(cluster[0]) > 1 or cluster[0] > "\uffff":
            return cluster.start(), cluster[0]
    return len(text), ""


class Counting(NamedTuple):
    """One way in which a tool may have counted a text's characters."""

    positions: Sequence[int]
    """The position in the text that each of the tool's offsets stands for."""
    has_inclusive_ends: bool

    def convert(self, start: int, end: int) -> tuple[int, int] | None:
        """Return a span as Python counts it, or None if it is outside the text."""
        end += self.has_inclusive_ends
        if not 0 <= start < end < len(self.positions):
            return None
        return self.positions[start], self.positions[end]


class Locator:
    """Finds quoted texts in one text. `cuts_token` says whether a position is inside a token."""

    def __init__(self, text: str, cuts_token: Callable[[int], bool] = lambda _: False) -> None:
        self._text = text
        self._cuts_token = cuts_token
        self._best_starts: dict[str, list[int]] = {}

    def holds(self, span: tuple[int, int] | None, quoted: str) -> bool:
        """Return whether a span has the quoted text, but for outer white space and line ends."""
        if span is None:
            return False
        start, end = span
        return self._text[start:end].strip().replace("\r\n", "\n") == quoted.replace("\r\n", "\n")

    def counting_that_fits(self, quotes: list[tuple[int, int, str]]) -> Counting | None:
        """Return the plainest way of counting under which every span has its quoted text.

        >>> Locator("🎉苏州").counting_that_fits([(2, 4, "苏州")]).convert(2, 4)
        (1, 3)
        """
        for positions in self._position_tables():
            for has_inclusive_ends in (False, True):
                counting = Counting(positions, has_inclusive_ends)
                if all(self.holds(counting.convert(*span), quoted) for *span, quoted in quotes):
                    return counting
        return None

    def counting_in_utf16(self) -> Counting:
        """Return JavaScript's way of counting, in which a character above U+FFFF is two."""
        return Counting(self._positions(utf16=True, crlf_as_one=False), has_inclusive_ends=False)

    def counting_in_graphemes(self) -> Counting:
        """Return the way of counting in which whatever looks like one character is one."""
        starts = [cluster.start() for cluster in _GRAPHEME.finditer(self._text)]
        return Counting([*starts, len(self._text)], has_inclusive_ends=False)

    def locate(self, quoted: str, given: int) -> int | None:
        """Find a lone quote's start: at `given` by some way of counting, or else nearest to it."""
        for positions in self._position_tables():
            if 0 <= given < len(positions) and self._text.startswith(quoted, positions[given]):
                return positions[given]
        return self.nearest(quoted, given)

    def nearest(self, quoted: str, given: int) -> int | None:
        """Return where `quoted` starts, or None if it occurs nowhere.

        A `given` start that is right is kept. Otherwise the nearest occurrence is taken, among
        those that cut the fewest tokens and words.

        >>> [Locator("12点开门，2点关门").nearest("2点", given) for given in (1, 0, -1)]
        [1, 6, 6]
        """
        if given >= 0 and self._text.startswith(quoted, given):
            return given
        if quoted not in self._best_starts:
            self._best_starts[quoted] = self._find_best_starts(quoted)
        starts = self._best_starts[quoted]
        after = bisect_left(starts, given)
        neighbours = starts[max(after - 1, 0) : after + 1]
        return min(neighbours, key=lambda start: abs(start - given), default=None)

    def _find_best_starts(self, quoted: str) -> list[int]:
        by_cuts: dict[int, list[int]] = {}
        start = self._text.find(quoted)
        while start >= 0:
            edges = start, start + len(quoted)
            cuts = any(map(self._cuts_token, edges)) + any(map(self._cuts_word, edges))
            by_cuts.setdefault(cuts, []).append(start)
            start = self._text.find(quoted, start + 1)
        return by_cuts[min(by_cuts)] if by_cuts else []

    def _cuts_word(self, position: int) -> bool:
        """Return whether a position is between two letters or digits of a script with spaces."""
        pair = self._text[position - 1 : position + 1] if position else ""
        return len(pair) == 2 and pair.isalnum() and not count_unspaced(pair)

    def _position_tables(self) -> Iterator[Sequence[int]]:
        """Yield Python's own positions, then those of the other units that matter in this text."""
        yield range(len(self._text) + 1)
        has_astral = _ASTRAL.search(self._text) is not None
        has_crlf = "\r\n" in self._text
        if has_astral:
            yield self._positions(utf16=True, crlf_as_one=False)
        if has_crlf:
            yield self._positions(utf16=False, crlf_as_one=True)
        if has_astral and has_crlf:
            yield self._positions(utf16=True, crlf_as_one=True)

    def _positions(self, utf16: bool, crlf_as_one: bool) -> list[int]:
        positions = []
        for position, char in enumerate(self._text):
            if crlf_as_one and char == "\n" and self._text[position - 1 : position] == "\r":
                continue
            positions.append(position)
            if utf16 and char > "\uffff":  # JavaScript counts these twice.
                positions.append(position)
        return [*positions, len(self._text)]
