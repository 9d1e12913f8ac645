"""The user's own words: where they occur, and where a text misses one by a single character."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from extra_tokenizers.spelling.confusions import is_typo_for
from extra_tokenizers.utils.matching import WordIndex
from extra_tokenizers.validation.texts import check_column

_SHORTEST = 3
"""A shorter word has too many homophones that are words too."""


class NearMiss(NamedTuple):
    """A word that would occur from `start` to `end`, if the character `at` were `new`."""

    start: int
    end: int
    at: int
    new: str


class Words(WordIndex):
    """An index of words that also finds their near misses."""

    def near_misses(self, text: str, script: int) -> Iterator[NearMiss]:
        """Where the text has one character that only sounds like a word's.

        >>> [*Words(["高新区", "高兴"]).near_misses("在高心区", 1)]
        [NearMiss(start=1, end=4, at=2, new='新')]
        """
        for start in range(len(text) - _SHORTEST + 1 if self.words else 0):
            for key in _keys(text[start : start + _SHORTEST]):
                for word in self._by_key.get(key, ()):
                    written = text[start : start + len(word)]
                    if len(written) < len(word):
                        continue
                    at, *others = [i for i, char in enumerate(word) if char != written[i]] or [0]
                    if not others and is_typo_for(written[at], word[at], script):
                        yield NearMiss(start, start + len(word), start + at, word[at])

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for word in self.words:
            for key in _keys(word) if len(word) >= _SHORTEST else ():
                index[key].append(word)
        return index


def _keys(word: str) -> tuple[str, str, str]:
    """The first three characters, each left out in turn. A near miss shares one of these."""
    return f"\0{word[1:3]}", f"{word[0]}\0{word[2]}", f"{word[:2]}\0"


_cached_index = lru_cache(maxsize=4)(Words)


def index_of(words: Iterable[str] | None, name: str) -> Words:
    """The index of one word or of many. It is kept for later calls with the same words."""
    listed = [words] if isinstance(words, str) else [] if words is None else list(words)
    return _cached_index(tuple(check_column(listed, sys.maxsize, name)))
