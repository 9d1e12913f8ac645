"""The user's own words: where they occur, and where a text misses one by a single character."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, lru_cache
from typing import NamedTuple

from extra_tokenizers.pinyin.han import is_han
from extra_tokenizers.spelling.confusions import is_typo_for, sounds_of
from extra_tokenizers.utils.matching import WordIndex
from extra_tokenizers.validation.texts import check_column

_SHORTEST = 3
"""A shorter word has too many homophones that are words too."""


class NearMiss(NamedTuple):
    """A word that would occur from `start` to `end`, if the character at `position` were `new`."""

    start: int
    end: int
    position: int
    new: str


class _Node:
    """The words that share their first `depth` characters. A trie that grows as it is read."""

    def __init__(self, words: list[str], depth: int) -> None:
        self._words = words
        self._depth = depth
        self.is_word = any(len(word) == depth for word in words)

    @cached_property
    def children(self) -> dict[str, "_Node"]:
        by_char = defaultdict(list)
        for word in self._words:
            if len(word) > self._depth:
                by_char[word[self._depth]].append(word)
        return {char: _Node(words, self._depth + 1) for char, words in by_char.items()}

    @cached_property
    def _chars_by_sound(self) -> dict[str, list[str]]:
        by_sound = defaultdict(list)
        for char in self.children:
            for sound in sounds_of(char):
                by_sound[sound].append(char)
        return by_sound

    def chars_like(self, written: str) -> set[str]:
        """Return the other next characters that sound like this one."""
        by_sound = self._chars_by_sound
        return {char for sound in sounds_of(written) for char in by_sound.get(sound, ())} - {
            written
        }

    def word_ends(self, text: str, start: int) -> Iterator[int]:
        """Yield where words end, if the text from `start` on is read exactly from this node."""
        node: _Node | None = self
        end = start
        while node:
            if node.is_word:
                yield end
            node = node.children.get(text[end : end + 1])
            end += 1


class Words(WordIndex):
    """An index of words that also finds their near misses, and any known wrong spellings."""

    def __init__(self, words: Iterable[str], fixes: Iterable[tuple[str, str]] = ()) -> None:
        super().__init__(words)
        self._right_spellings = dict(fixes)
        self._wrong_spellings = WordIndex(self._right_spellings)
        self._root = _Node([word for word in self.words if len(word) >= _SHORTEST], 0)

    def find_wrong(self, text: str) -> Iterator[tuple[int, str]]:
        """Yield where each wrong spelling starts, and the right one."""
        for start, end in self._wrong_spellings.find(text):
            yield start, self._right_spellings[text[start:end]]

    def near_misses(self, text: str, script: int) -> Iterator[NearMiss]:
        """Yield where the text has one character that only sounds like a word's.

        From each start, the trie is followed exactly. At every step one character that sounds
        alike is tried too, after which the rest must match.

        >>> [*Words(["高新区", "高兴"]).near_misses("在高心区", 1)]
        [NearMiss(start=1, end=4, position=2, new='新')]
        """
        if not self._root.children:
            return
        for start in range(len(text)):
            node: _Node | None = self._root
            position = start
            while node and position < len(text):
                written = text[position]
                for new in node.chars_like(written):
                    for end in node.children[new].word_ends(text, position + 1):
                        if is_typo_for(written, new, script):
                            yield NearMiss(start, end, position, new)
                node = node.children.get(written)
                position += 1


_cached_index = lru_cache(maxsize=4)(Words)


def index_of(words: Iterable[str] | Mapping[str, str] | None, name: str) -> Words:
    """Index one word, many words, or fixes. The index is kept for later calls with the same."""
    if words is None:
        words = []
    elif isinstance(words, str):
        words = [words]
    listed = check_column(list(words), sys.maxsize, name)
    if not isinstance(words, Mapping) or name == "keep":
        return _cached_index(tuple(listed))
    for wrong, right in words.items():
        check_fix(wrong, right, name)
    # A word that maps to itself is one of the user's terms.
    terms = tuple(wrong for wrong, right in words.items() if wrong == right)
    return _cached_index(terms, tuple(fix for fix in words.items() if fix[0] != fix[1]))


def check_fix(wrong: str, right: object, place: str) -> None:
    """Refuse a wrong and a right spelling that differ in more than single Han characters."""
    if not isinstance(right, str) or len(wrong) != len(right):
        raise ValueError(
            f"{place}: {wrong!r} needs a right spelling of the same length, but has {right!r}."
        )
    if not all(old == new or is_han(old + new) for old, new in zip(wrong, right, strict=True)):
        raise ValueError(f"{place}: {wrong!r} and {right!r} may differ only in Han characters.")
