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
from extra_tokenizers.pinyin.trie import CODE_BITS, NEVER, Trie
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
        counts_as_phrase = lexicon.falls_back | (trie.phrase == np.arange(len(trie.phrase)))
        self._phrase = np.where(counts_as_phrase, trie.phrase, 0)
        # Rule 2 gives what rule 3 would for a prefix of one or two characters.
        self._matters = (self._phrase != 0) | (trie.depth > 2)

    def read(self, codes: Array) -> Array:
        """Read code points, all at once. The last must not be Han."""
        trie = self._trie
        deepest = trie.walk(codes)
        starts = np.flatnonzero(self._matters.take(deepest))
        nodes = deepest.take(starts)
        phrases = self._phrase.take(nodes)
        lengths = trie.depth.take(phrases)

        partial = np.flatnonzero(phrases == 0)
        depths = trie.depth.take(nodes.take(partial))
        run_goes_on = self._is_han.take(codes.take(starts.take(partial) + depths))
        lengths[partial] = np.where(run_goes_on, 1, depths)

        chosen = np.flatnonzero(_reached(starts, starts + lengths) & (phrases != 0))
        starts, lengths = starts.take(chosen), lengths.take(chosen)
        sources = spans(trie.offset.take(phrases.take(chosen)), lengths)
        readings: Array = self._usual.take(codes)
        readings[spans(starts, lengths)] = self.lexicon.phrase_readings.take(sources)
        return readings

    def read_short(self, text: str) -> list[int]:
        """What `read` gives, in plain Python, which is quicker for a sentence or two."""
        child = self._children.get
        usual, is_han = self._usual.data, self._is_han.data
        phrase_at, depth, offset = self._phrase.data, self._trie.depth.data, self._trie.offset.data
        codes = [*map(ord, text), 0]
        readings = [usual[code] for code in codes]
        start = 0
        while start < len(text):
            node, end = 0, start
            while following := child(node << CODE_BITS | codes[end]):
                node, end = following, end + 1
            if phrase := phrase_at[node]:
                length, source = depth[phrase], offset[phrase]
                known = self.lexicon.phrase_readings.data[source : source + length]
                readings[start : start + length] = known
                start += length
            elif end > start and not is_han[codes[end]]:
                start = end
            else:
                start += 1
        return readings[:-1]

    def all_readings(self, char: str) -> list[int]:
        """Every reading that the character has on its own."""
        index = self._char_indices.get(ord(char))
        if index is None or not self._is_han[ord(char)]:
            return []
        first, end = self._char_bounds[index : index + 2]
        return list(self.lexicon.char_readings.data[first:end])

    @cached_property
    def _children(self) -> dict[int, int]:
        return {edge: node for node, edge in enumerate(self._trie.edges.tolist())}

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


def _reached(starts: Array, ends: Array) -> Array:
    """Which of the ordered spans a reader meets who jumps over each span that it meets."""
    reached = np.ones(len(starts), bool)
    covered = starts[1:] < np.maximum.accumulate(ends)[:-1]
    # Only spans that overlap need settling one after the other, and they are few.
    tangled = np.zeros(len(starts), bool)
    tangled[1:] = covered
    tangled[:-1] |= covered
    indices = np.flatnonzero(tangled)
    position, passed = 0, []
    for index, start, end in zip(
        indices.data, starts[indices].data, ends[indices].data, strict=True
    ):
        if start < position:
            passed.append(index)
        else:
            position = end
    reached[passed] = False
    return reached
