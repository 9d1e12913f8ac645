"""What makes the reader fast. Nothing here decides a reading: `reader.py` has the rules.

Most phrases only repeat their characters' usual readings. So the rules need to run only around the
few phrases that change one. No match reaches across two neighbours that no phrase holds, and that
is how far back they must start:

    text      猫 在 国 家 银 行 。
    rules           └────────┘        银行 changes a reading, and 家 might start a longer match
"""

from functools import cached_property
from itertools import compress, count, pairwise
from typing import Any

import numpy as np

from extra_tokenizers.pinyin.trie import Trie
from extra_tokenizers.utils.ragged import Array, boundaries, spans, where

_FILTER_SIZE = 1 << 19
_IN_PHRASE = 1
_STARTS_CHANGE = 2


class Shortcuts:
    """Finds where the rules need to run: for arrays, for stretches, and in plain Python.

    Args:
        phrase_codes: The phrases' code points end to end, from which `trie` was built.
        changes: For each node of the trie, whether it is a phrase that changes a reading.
    """

    def __init__(self, trie: Trie, phrase_codes: Array, lengths: Array, changes: Array) -> None:
        self._trie = trie
        self._changes = changes
        # What a pair of neighbours may be, by its hash. A false hit costs only time.
        self._pairs = np.zeros(_FILTER_SIZE, np.uint8)
        hashes = _pair_hashes(np.append(phrase_codes, 0).astype(np.intp))
        last_chars = boundaries(lengths)[1:] - 1
        self._pairs[np.delete(hashes, last_chars)] = _IN_PHRASE
        self._pairs[hashes[trie.offset[changes]]] = _STARTS_CHANGE

    def starts(self, codes: Array) -> Array:
        """The few positions at which a match can change a reading, or keep another from doing so.

        For `猫，国家银行。` these are 2, 3 and 4.
        """
        pairs = self._pairs.take(_pair_hashes(codes))
        # Breaks and wanted starts. Each wanted start is given the positions since the last mark.
        marks = np.concatenate(([-1], where(pairs != _IN_PHRASE)))
        wanted = where(pairs.take(marks[1:]) == _STARTS_CHANGE)
        before = marks.take(wanted)
        return spans(before + 1, marks[1:].take(wanted) - before)

    def stretches(self, codes: Array) -> tuple[Array, Array] | None:
        """The starts and ends of the stretches that can be read alone, and may hold a change."""
        # What each character is with the one before it. The last is never part of a phrase.
        links = np.zeros(len(codes), np.uint8)
        links[1:-1] = self._pairs.take(_pair_hashes(codes[:-1]))
        wanted = where(links == _STARTS_CHANGE)
        if not len(wanted):
            return None
        breaks = where(links == 0)
        next_breaks = breaks.searchsorted(wanted)
        is_new = np.concatenate(([True], next_breaks[1:] != next_breaks[:-1]))
        next_breaks = next_breaks[is_new]
        return breaks.take(next_breaks - 1), breaks.take(next_breaks)

    def ranges(self, text: str, codes: list[int]) -> list[tuple[int, int]]:
        """What `starts` gives, in plain Python, as the first and last position of each run."""
        changing = self._changing_phrases
        ranges = []
        earliest = 0
        # The loop over all the pairs stays in C, which is most of the time of a short text.
        for wanted in compress(count(), map(changing.get, pairwise(codes))):
            if text.startswith(changing[codes[wanted], codes[wanted + 1]], wanted):
                pairs = self._pairs.data
                first = wanted
                while first > earliest and pairs[_pair_hash(codes[first - 1], codes[first])]:
                    first -= 1
                ranges.append((first, wanted))
                earliest = wanted
        return ranges

    @cached_property
    def _changing_phrases(self) -> dict[tuple[int, int], tuple[str, ...]]:
        """The phrases that change a reading, by their first two code points."""
        changing: dict[tuple[int, int], tuple[str, ...]] = {}
        for phrase in compress(self._trie.prefixes, self._changes.data):
            if len(phrase) > 1:
                pair = ord(phrase[0]), ord(phrase[1])
                changing[pair] = (*changing.get(pair, ()), phrase)
        return changing


def reached(starts: Array, ends: Array, wanted: Array) -> Array:
    """Those of the `wanted` matches that a left-to-right scan takes.

    The scan skips every match that starts inside one that it has taken. Here it takes the match
    at 0, so skips the one at 1, and so takes the one at 2:

    >>> reached(np.array([0, 1, 2]), np.array([2, 3, 4]), np.array([1, 2])).tolist()
    [2]

    A match that no earlier one overlaps is always taken. So a scan is needed only for the few
    wanted ones that are overlapped, and can start at the last free match before each.
    """
    reach = np.maximum.accumulate(ends)
    is_taken = (starts.take(wanted) >= reach.take(wanted - 1)) | (wanted == 0)
    doubtful = where(~is_taken)
    # Single items are read sooner from a buffer than from an array.
    start_of = starts.data
    end_of = ends.data
    reach_of = reach.data
    undecided = 0  # The first match that the scan has not looked at.
    position = 0
    verdicts = []
    for match in wanted.take(doubtful).tolist():
        first = match
        while first > undecided and start_of[first] < reach_of[first - 1]:
            first -= 1
        for scanned in range(first, match + 1):
            is_free = start_of[scanned] >= position
            if is_free:
                position = end_of[scanned]
        undecided = match + 1
        verdicts.append(is_free)
    is_taken[doubtful] = verdicts
    return wanted.compress(is_taken)


def _pair_hashes(codes: Array) -> Array:
    """A small hash of each code point and the next.

    >>> _pair_hashes(np.array([0, 1, 2])).tolist()
    [1, 40505]
    """
    return _pair_hash(codes[:-1], codes[1:])  # type: ignore[no-any-return]


def _pair_hash(first: Any, second: Any) -> Any:
    """For two integers, or for two arrays."""
    hashes = first * 40503
    hashes += second
    hashes &= _FILTER_SIZE - 1
    return hashes
