"""Reading text in context, by pypinyin's rules.

At each position in a run of Han characters, take the longest prefix of any phrase.

1. If it is a phrase, it gets the phrase's readings. Go on after it.
2. If not, and it reaches the end of the run, its characters keep their usual readings.
3. Otherwise the first character keeps its usual reading. Go on from the next one.

From pypinyin 0.55 on, a prefix that starts with a shorter phrase counts as that phrase.
"""

from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

import numpy as np

from extra_tokenizers.pinyin.lexicon import CODE_POINTS, Lexicon
from extra_tokenizers.pinyin.trie import NEVER, Trie
from extra_tokenizers.ragged import Array, boundaries, spans


class Reader:
    """Gives each character's reading, as an index into the lexicon's syllables."""

    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon = lexicon
        self._is_han = np.zeros(CODE_POINTS, bool)
        for first, end in lexicon.han_ranges:
            self._is_han[first:end] = True

        self._char_bounds = boundaries(lexicon.char_counts)
        self._usual = np.zeros(CODE_POINTS, np.uint16)
        self._usual[lexicon.chars] = lexicon.char_readings[self._char_bounds[:-1]]
        # pypinyin looks even a lone character up among the phrases first.
        lone = boundaries(lexicon.phrase_lengths)[:-1][lexicon.phrase_lengths == 1]
        self._usual[lexicon.phrase_chars[lone]] = lexicon.phrase_readings[lone]
        self._usual *= self._is_han

        codes = np.where(self._is_han[lexicon.phrase_chars], lexicon.phrase_chars, NEVER)
        self._trie = trie = Trie(codes, lexicon.phrase_lengths)
        nodes = np.arange(len(trie.phrase))
        self._phrase = np.where(lexicon.falls_back | (trie.phrase == nodes), trie.phrase, 0)
        # Most phrases only repeat their characters' usual readings, and need not be written.
        unusual = boundaries(self._usual[lexicon.phrase_chars] != lexicon.phrase_readings)
        self._changes = (
            unusual[trie.offset + trie.depth * (self._phrase == nodes)] > unusual[trie.offset]
        )

    def read(self, codes: Array) -> Array:
        """Read code points, all at once. The last must not be Han."""
        trie = self._trie
        starts, nodes = trie.walk(codes)
        phrases = self._phrase.take(nodes)
        lengths = trie.depth.take(phrases)

        partial = np.flatnonzero(phrases == 0)
        depths = trie.depth.take(nodes.take(partial))
        run_goes_on = self._is_han.take(codes.take(starts.take(partial) + depths))
        lengths[partial] = np.where(run_goes_on, 1, depths)

        chosen = _reached(starts, starts + lengths, np.flatnonzero(self._changes.take(phrases)))
        starts, lengths = starts.take(chosen), lengths.take(chosen)
        sources = spans(trie.offset.take(phrases.take(chosen)), lengths)
        readings: Array = self._usual.take(codes)
        readings[spans(starts, lengths)] = self.lexicon.phrase_readings.take(sources)
        return readings

    def read_short(self, text: str) -> list[int]:
        """What `read` gives, in plain Python, which is quicker for a sentence or two."""
        node_of, usual, is_han, phrase_at, depth, offset, known = self._plain
        readings = [usual[code] for code in map(ord, text)]
        text, position = text + "\n", 0
        for start in range(len(readings) - 1):
            if start < position or not (node := node_of(text[start : start + 2])):
                continue
            end = start + 2
            while longer := node_of(text[start : end + 1]):
                node, end = longer, end + 1
            if phrase := phrase_at[node]:
                position, source = start + depth[phrase], offset[phrase]
                readings[start:position] = known[source : source + position - start]
            elif not is_han[ord(text[end])]:
                position = end
        return readings

    def all_readings(self, char: str) -> list[int]:
        """Every reading that the character has on its own."""
        index = self._char_indices.get(ord(char))
        if index is None or not self._is_han[ord(char)]:
            return []
        first, end = self._char_bounds[index : index + 2]
        return list(self.lexicon.char_readings.data[first:end])

    @cached_property
    def _plain(self) -> tuple[Any, ...]:
        """The tables in forms that plain Python looks up quickly."""
        trie = self._trie
        arrays = self._usual, self._is_han, self._phrase, trie.depth, trie.offset
        return (
            trie.prefixes().get,
            *(array.data for array in arrays),
            self.lexicon.phrase_readings.data,
        )

    @cached_property
    def _char_indices(self) -> dict[int, int]:
        return {code: index for index, code in enumerate(self.lexicon.chars.tolist())}

    def __reduce__(self) -> tuple[Callable[..., "Reader"], tuple[Any, ...]]:
        # The shipped dictionaries go by name. A snapshot goes whole, since the process that
        # unpickles it may have pypinyin in another state.
        return (shipped_reader, ()) if self is shipped_reader() else (Reader, (self.lexicon,))


@cache
def shipped_reader() -> Reader:
    """The reader of pypinyin 0.38.1's dictionaries, loaded once in a process."""
    return Reader(Lexicon.shipped())


def _reached(starts: Array, ends: Array, wanted: Array) -> Array:
    """Those of the `wanted` spans that a reader meets who jumps over each span that it meets.

    A span that no earlier one covers is always met. So only the few spans between such a one and
    a wanted one need settling one after the other.
    """
    covered = np.zeros(len(starts), bool)
    covered[1:] = starts[1:] < np.maximum.accumulate(ends)[:-1]
    doubtful = wanted[covered.take(wanted)]
    free = np.flatnonzero(~covered)
    firsts = free.take(np.searchsorted(free, doubtful) - 1)
    firsts[1:] = np.maximum(firsts[1:], doubtful[:-1] + 1)
    indices = spans(firsts, doubtful + 1 - firsts)
    position, met = 0, []
    for start, end in zip(starts.take(indices).tolist(), ends.take(indices).tolist(), strict=True):
        met.append(start >= position)
        position = end if met[-1] else position
    covered[indices] = np.logical_not(met)
    return wanted[~covered.take(wanted)]
