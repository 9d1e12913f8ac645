"""Reading text in context, by pypinyin's rules.

At each position in a run of Han characters, take the longest prefix of any phrase.

1. If it is a phrase, it gets the phrase's readings. Go on after it.
2. If not, and it reaches the end of the run, its characters keep their usual readings.
3. Otherwise the first character keeps its usual reading. Go on from the next one.

From pypinyin 0.55 on, a prefix that starts with a shorter phrase counts as that phrase.
"""

from array import array
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from typing import Any

import numpy as np

from extra_tokenizers.pinyin.lexicon import CODE_POINTS, Lexicon
from extra_tokenizers.pinyin.shortcuts import Shortcuts, reached
from extra_tokenizers.pinyin.trie import NEVER, Trie
from extra_tokenizers.utils.caching import WordCache
from extra_tokenizers.utils.ragged import Array, boundaries, spans, text_of, where

_FEW_CHARS = 2000
"""Below this, the fixed cost of walking the trie is more than that of looking stretches up."""


class Reader:
    """Gives each character's reading, as an index into the lexicon's syllables."""

    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon = lexicon
        self.in_range = np.zeros(CODE_POINTS, bool)
        for first, end in lexicon.han_ranges:
            self.in_range[first:end] = True

        self._char_bounds = boundaries(lexicon.char_counts)
        self.usual = np.zeros(CODE_POINTS, np.uint16)
        """The reading of each code point on its own."""
        self.usual[lexicon.chars] = lexicon.char_readings[self._char_bounds[:-1]]
        # pypinyin looks even a lone character up among the phrases first.
        lone = boundaries(lexicon.phrase_lengths)[:-1][lexicon.phrase_lengths == 1]
        self.usual[lexicon.phrase_chars[lone]] = lexicon.phrase_readings[lone]
        self.usual *= self.in_range

        codes = np.where(self.in_range[lexicon.phrase_chars], lexicon.phrase_chars, NEVER)
        trie = Trie(codes, lexicon.phrase_lengths)
        self.trie = trie
        nodes = np.arange(len(trie.phrase))
        is_phrase = trie.phrase == nodes
        # By node: the phrase that a prefix counts as, or 0, and how many characters it covers.
        self.phrase_of_node = np.where(lexicon.falls_back | is_phrase, trie.phrase, 0)
        self._length = trie.depth[np.where(self.phrase_of_node, self.phrase_of_node, nodes)]
        unusual_before = boundaries(self.usual[lexicon.phrase_chars] != lexicon.phrase_readings)
        phrase_ends = trie.offset + trie.depth * is_phrase
        self._changes = unusual_before[phrase_ends] > unusual_before[trie.offset]

        self._shortcuts = Shortcuts(trie, codes, lexicon.phrase_lengths, self._changes)
        self._stretch_cache = WordCache(self._encode_stretches)

    # The rules: at one position, and at many at once

    def _apply_rules(self, text: str, start: int, readings: list[int], goes_on: bool) -> int:
        """Write the readings of the match at `start`, and return where to go on."""
        node_of = self.trie.prefixes.get
        end = start + 2
        node = node_of(text[start:end])
        if not node:
            return start + 1  # Rule 3: no two characters here start a phrase.
        while end < len(text) and (longer := node_of(text[start : end + 1])):
            node = longer
            end += 1

        phrase = self.phrase_of_node.item(node)
        if phrase:  # Rule 1.
            length = self._length.item(phrase)
            source = self.trie.offset.item(phrase)
            readings[start : start + length] = self.lexicon.phrase_readings.data[source:][:length]
            return start + length
        run_goes_on = self.in_range.item(ord(text[end])) if end < len(text) else goes_on
        if not run_goes_on:
            return end  # Rule 2.
        return start + 1  # Rule 3.

    def _apply_rules_at_once(self, codes: Array) -> Array:
        starts, nodes = self.trie.walk(codes, self._shortcuts.starts(codes))
        phrases = self.phrase_of_node.take(nodes)
        ends = starts + self._length.take(nodes)  # Rules 1 and 2: go on after the match.
        partial = where(phrases == 0)
        run_goes_on = self.in_range.take(codes.take(ends.take(partial)))
        ends[partial[run_goes_on]] = 0  # Rule 3: the match keeps no later one from being read.

        chosen = reached(starts, ends, where(self._changes.take(phrases)))
        starts = starts.take(chosen)
        phrases = phrases.take(chosen)
        lengths = self.trie.depth.take(phrases)
        targets = spans(starts, lengths)
        sources = targets + (self.trie.offset.take(phrases) - starts).repeat(lengths)
        readings: Array = self.usual.take(codes)
        readings[targets] = self.lexicon.phrase_readings.take(sources)  # Rule 1.
        return readings

    # Reading a text

    def read(self, codes: Array, text: str | None = None) -> Array:
        """Read code points. The last must not be Han. `text` saves decoding them.

        >>> from extra_tokenizers.utils.ragged import code_points
        >>> reader = shipped_reader()
        >>> reader.lexicon.syllables[reader.read(code_points("银行，行。"))].tolist()
        ['yin2', 'hang2', '', 'xing2', '']
        """
        if len(codes) < _FEW_CHARS:
            return self._read_by_stretches(codes, text or text_of(codes))
        return self._apply_rules_at_once(codes)

    def read_short(self, text: str, goes_on: bool = False) -> list[int]:
        """What `read` gives, one position after another, which is quicker for a sentence or two.

        With `goes_on`, a run of Han characters does not end with the text.
        """
        codes = [*map(ord, text)]
        readings = [*map(self._plain_usual.__getitem__, codes)]
        position = 0
        for first, last in self._shortcuts.ranges(text, codes):
            position = max(position, first)
            while position <= last:
                position = self._apply_rules(text, position, readings, goes_on)
        return readings

    def _read_by_stretches(self, codes: Array, text: str) -> Array:
        """Read each stretch in which a phrase may change a reading, through a cache."""
        readings: Array = self.usual.take(codes)
        bounds = self._shortcuts.stretches(codes)
        if bounds is None:
            return readings
        starts, ends = bounds
        # A stretch that ends its run takes the next character along, since that decides rule 2.
        ends += ~self.in_range.take(codes.take(ends))
        texts = [text[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
        encoded = b"".join(self._stretch_cache.look_up(texts))
        readings[spans(starts, ends - starts)] = np.frombuffer(encoded, np.uint16)
        return readings

    def _encode_stretches(self, texts: list[str]) -> Iterator[bytes]:
        for text in texts:
            yield array("H", self.read_short(text, goes_on=True)).tobytes()

    def all_readings(self, char: str) -> list[int]:
        """Every reading that the character has on its own."""
        index = self._char_indices.get(ord(char))
        if index is None or not self.in_range[ord(char)]:
            return []
        first, end = self._char_bounds[index : index + 2]
        return list(self.lexicon.char_readings.data[first:end])

    @cached_property
    def _plain_usual(self) -> "array[int]":
        """`usual`, in the form that plain Python looks up soonest."""
        return array("H", self.usual.tobytes())

    @cached_property
    def _char_indices(self) -> dict[int, int]:
        return {code: index for index, code in enumerate(self.lexicon.chars.tolist())}

    def __reduce__(self) -> tuple[Callable[..., "Reader"], tuple[Any, ...]]:
        # `datasets` hashes a tokenizer's attributes through this. The shipped dictionaries go by
        # name. A snapshot goes whole, since another process may have pypinyin in another state.
        if self is shipped_reader():
            return shipped_reader, ()
        return Reader, (self.lexicon,)


@cache
def shipped_reader() -> Reader:
    """The reader of pypinyin 0.38.1's dictionaries, loaded once in a process."""
    return Reader(Lexicon.shipped())
