"""Texts as flat token arrays, and what a tokenizer supplies to get there."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, filterfalse
from typing import Any, Protocol, Self, TypeAlias

import numpy as np

from extra_tokenizers.inputs import Row
from extra_tokenizers.ragged import Array, boundaries, lengths_of, spans

# With the dictionary's own overhead, a full cache of words takes about 10 MB.
_CACHED_CHARS = 400_000

ShortTokens: TypeAlias = dict[str, list[int]]
"""One text's `input_ids`, and its row numbers for each extra output."""


@dataclass
class Tokens:
    """Several texts' tokens end to end, without special tokens."""

    ids: Array
    counts: Array
    """How many tokens each text has."""
    extra: dict[str, Array] = field(default_factory=dict)
    """For each extra output, each token's row number in its `Annotator`'s table."""

    @classmethod
    def from_lists(cls, ids: list[list[int]], extra: dict[str, list[list[int]]]) -> Self:
        def flat(rows: list[list[int]], dtype: type) -> Array:
            return np.fromiter(chain.from_iterable(rows), dtype)

        numbers = {name: flat(rows, np.uint16) for name, rows in extra.items()}
        return cls(flat(ids, np.int32), lengths_of(ids), numbers)

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        return cls(
            np.concatenate([part.ids for part in parts]),
            np.concatenate([part.counts for part in parts]),
            {name: np.concatenate([part.extra[name] for part in parts]) for name in parts[0].extra},
        )

    def select(self, starts: Array, counts: Array) -> "Tokens":
        """The texts that are made of these spans of tokens.

        >>> Tokens(np.arange(5), np.array([3, 2])).select(np.array([1, 3]), np.array([2, 1])).ids
        array([1, 2, 3])
        """
        indices = spans(starts, counts)
        extra = {name: numbers.take(indices) for name, numbers in self.extra.items()}
        return Tokens(self.ids.take(indices), counts, extra)

    def replace(self, rows: Array, new: "Tokens") -> "Tokens":
        """These texts, with those at `rows` replaced by the texts of `new`.

        >>> old = Tokens(np.array([1, 2, 3]), np.array([1, 1, 1]))
        >>> old.replace(np.array([1]), Tokens(np.array([8, 9]), np.array([2]))).ids
        array([1, 8, 9, 3])
        """
        both, order = Tokens.concatenate([self, new]), np.arange(len(self.counts))
        order[rows] = np.arange(len(rows)) + len(order)
        return both.select(boundaries(both.counts).take(order), both.counts.take(order))


class Splitter(Protocol):
    """A tokenizer's fast path from texts to tokens, for one state of its backend."""

    def split(self, texts: list[str]) -> tuple[Tokens, Sequence[int]]:
        """The texts' tokens, and the rows that may be wrong and must go to the backend."""

    def split_short(self, text: str) -> ShortTokens | None:
        """One short text's tokens, without NumPy. None if they may be wrong."""


class Annotator(Protocol):
    """Computes an extra output. A token's value is a row of a small table; row 0 is all zeros."""

    rows: list[list[int]]
    table: Array
    """`rows` as int64."""
    compact_table: Array
    """`rows` in the field's storage type."""

    def annotate(
        self, rows: Sequence[Row], encodings: Sequence[Any], owners: Iterable[int]
    ) -> list[list[int]]:
        """Each token's row number, for what the backend made of `rows[owner]`."""


class WordCache:
    """Remembers the encoded form of words. It starts afresh when it is full.

    >>> WordCache(lambda words: [word.encode() for word in words]).look_up(["a", "b", "a"])
    [b'a', b'b', b'a']
    """

    def __init__(self, encode: Callable[[list[str]], Iterable[bytes]]) -> None:
        self._encode, self._chars = encode, 0
        self._known: dict[str, bytes] = {}

    def look_up(self, words: list[str]) -> list[bytes]:
        known = self._known
        try:
            return [*map(known.__getitem__, words)]
        except KeyError:
            new = [*dict.fromkeys(filterfalse(known.__contains__, words))]
        self._chars += sum(map(len, new))
        known.update(zip(new, self._encode(new), strict=True))
        if self._chars > _CACHED_CHARS:
            self._known, self._chars = {}, 0
        return [*map(known.__getitem__, words)]
