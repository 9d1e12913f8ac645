"""Reading text in context, by pypinyin's rules.

At each position in a run of Han characters, take the longest prefix of any phrase.

1. If it is a phrase, it gets the phrase's readings. Go on after it.
2. If not, and it reaches the end of the run, its characters keep their usual readings.
3. Otherwise the first character keeps its usual reading. Go on from the next one.

From pypinyin 0.55 on, a prefix that starts with a shorter phrase counts as that phrase.
"""

from array import array
from collections.abc import Callable
from functools import cache, cached_property
from itertools import compress, count, pairwise
from typing import Any, NamedTuple

import numpy as np

from extra_tokenizers.pinyin.lexicon import CODE_POINTS, Lexicon
from extra_tokenizers.pinyin.trie import NEVER, Trie
from extra_tokenizers.utils.caching import WordCache
from extra_tokenizers.utils.ragged import Array, boundaries, spans, text_of, where

_FILTER_SIZE = 1 << 19
_IN_PHRASE = 1
_STARTS_CHANGE = 2
_FEW_CHARS = 2000
"""Below this, the fixed cost of walking the trie is more than that of looking stretches up."""


class _PlainTables(NamedTuple):
    """The reader's tables in forms that plain Python looks up quickly."""

    changing: dict[tuple[int, int], tuple[str, ...]]
    """The phrases that change a reading, by their first two code points."""
    node_of: Callable[[str], int | None]
    pairs: memoryview
    usual: "array[int]"
    in_range: memoryview
    phrase: memoryview
    depth: memoryview
    offset: memoryview
    readings: memoryview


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
        self._trie = trie = Trie(codes, lexicon.phrase_lengths)
        nodes = np.arange(len(trie.phrase))
        self._phrase = np.where(lexicon.falls_back | (trie.phrase == nodes), trie.phrase, 0)
        self._length = trie.depth[np.where(self._phrase, self._phrase, nodes)]
        # Most phrases only repeat their characters' usual readings, and need not be written.
        unusual = boundaries(self.usual[lexicon.phrase_chars] != lexicon.phrase_readings)
        self._changes = (
            unusual[trie.offset + trie.depth * (self._phrase == nodes)] > unusual[trie.offset]
        )

        # What a pair of neighbours may be, by its hash. A false hit costs only time.
        self._pairs = np.zeros(_FILTER_SIZE, np.uint8)
        hashes = _pair_hashes(np.append(codes, 0).astype(np.intp))
        self._pairs[np.delete(hashes, boundaries(lexicon.phrase_lengths)[1:] - 1)] = _IN_PHRASE
        self._pairs[hashes[trie.offset[self._changes]]] = _STARTS_CHANGE
        self._stretches = WordCache(
            lambda texts: (array("H", self.read_short(t, goes_on=True)).tobytes() for t in texts)
        )

    def read(self, codes: Array, text: str | None = None) -> Array:
        """Read code points, all at once. The last must not be Han. `text` saves decoding them.

        >>> from extra_tokenizers.utils.ragged import code_points
        >>> reader = shipped_reader()
        >>> reader.lexicon.syllables[reader.read(code_points("银行，行。"))].tolist()
        ['yin2', 'hang2', '', 'xing2', '']
        """
        if len(codes) < _FEW_CHARS:
            return self._read_stretches(codes, text or text_of(codes))
        trie = self._trie
        starts, nodes = trie.walk(codes, self._relevant_starts(codes))
        ends = starts + self._length.take(nodes)
        # A prefix that is no phrase is passed over whole only where it ends its run.
        phrases = self._phrase.take(nodes)
        partial = where(phrases == 0)
        partial = partial[self.in_range.take(codes.take(ends.take(partial)))]
        ends[partial] = 0

        chosen = _reached(starts, ends, where(self._changes.take(phrases)))
        phrases = phrases.take(chosen)
        lengths = trie.depth.take(phrases)
        targets = spans(starts := starts.take(chosen), lengths)
        sources = targets + (trie.offset.take(phrases) - starts).repeat(lengths)
        readings: Array = self.usual.take(codes)
        readings[targets] = self.lexicon.phrase_readings.take(sources)
        return readings

    def _relevant_starts(self, codes: Array) -> Array:
        """The few positions at which a match can change a reading, or keep another from doing so.

        These are the starts of phrases with unusual readings, and the positions before each, back
        to a pair of neighbours that no phrase holds: no match reaches across that.

        >>> from extra_tokenizers.utils.ragged import code_points
        >>> shipped_reader()._relevant_starts(code_points("猫，国家银行。")).tolist()
        [2, 3, 4]
        """
        pairs = self._pairs.take(_pair_hashes(codes))
        # Breaks and wanted starts. Each wanted start is given the positions since the last mark.
        marks = np.concatenate(([-1], where(pairs != _IN_PHRASE)))
        wanted = where(pairs.take(marks[1:]) == _STARTS_CHANGE)
        before = marks.take(wanted)
        return spans(before + 1, marks[1:].take(wanted) - before)

    def _read_stretches(self, codes: Array, text: str) -> Array:
        """Read each stretch in which a phrase may change a reading, through a cache.

        No match reaches across neighbours that no phrase holds, so the text falls apart there. A
        stretch that ends its run takes the next character along, since that decides rule 2:

            text       猫 在 国 家 银 行 。
            stretch          └──────────┘
        """
        readings: Array = self.usual.take(codes)
        # What each character is with the one before it. The last is never part of a phrase.
        links = np.zeros(len(codes), np.uint8)
        links[1:-1] = self._pairs.take(_pair_hashes(codes[:-1]))
        wanted = where(links == _STARTS_CHANGE)
        if len(wanted):
            breaks = where(links == 0)
            after = breaks.searchsorted(wanted)
            after = after[np.concatenate(([True], after[1:] != after[:-1]))]
            starts = breaks.take(after - 1)
            ends = breaks.take(after)
            ends += ~self.in_range.take(codes.take(ends))
            stretches = [text[a:b] for a, b in zip(starts.tolist(), ends.tolist(), strict=True)]
            found = b"".join(self._stretches.look_up(stretches))
            readings[spans(starts, ends - starts)] = np.frombuffer(found, np.uint16)
        return readings

    def read_short(self, text: str, goes_on: bool = False) -> list[int]:
        """What `read` gives, one position after another, which is quicker for a sentence or two.

        With `goes_on`, a run of Han characters does not end with the text.
        """
        tables = self._plain
        usual = tables.usual
        changing = tables.changing
        node_of = tables.node_of
        codes = [*map(ord, text)]
        size = len(text)
        position = 0
        readings = [*map(usual.__getitem__, codes)]
        for wanted in compress(count(), map(changing.get, pairwise(codes))):
            if not text.startswith(changing[codes[wanted], codes[wanted + 1]], wanted):
                continue
            # As in `_relevant_starts`, go back only to neighbours that no phrase holds.
            start = wanted
            while start > position and tables.pairs[_pair_hash(codes[start - 1], codes[start])]:
                start -= 1
            position = max(position, start)
            while position <= wanted:
                start = position
                position = position + 1
                node = node_of(text[start : start + 2])
                if not node:
                    continue
                end = start + 2
                while end < size and (longer := node_of(text[start : end + 1])):
                    node = longer
                    end = end + 1
                phrase = tables.phrase[node]
                if phrase:
                    position = start + tables.depth[phrase]
                    source = tables.offset[phrase]
                    readings[start:position] = tables.readings[source : source + position - start]
                elif not (tables.in_range[codes[end]] if end < size else goes_on):
                    position = end
        return readings

    def all_readings(self, char: str) -> list[int]:
        """Every reading that the character has on its own."""
        index = self._char_indices.get(ord(char))
        if index is None or not self.in_range[ord(char)]:
            return []
        first, end = self._char_bounds[index : index + 2]
        return list(self.lexicon.char_readings.data[first:end])

    @cached_property
    def _plain(self) -> _PlainTables:
        trie = self._trie
        prefixes = trie.prefixes()
        changing = dict[tuple[int, int], tuple[str, ...]]()
        for phrase in compress(prefixes, self._changes.data):
            if len(phrase) > 1:
                pair = ord(phrase[0]), ord(phrase[1])
                changing[pair] = (*changing.get(pair, ()), phrase)
        arrays = self.in_range, self._phrase, trie.depth, trie.offset, self.lexicon.phrase_readings
        return _PlainTables(
            changing,
            prefixes.get,
            self._pairs.data,
            array("H", self.usual.tobytes()),
            *(each.data for each in arrays),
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


def _pair_hashes(codes: Array) -> Array:
    """A small hash of each code point and the next.

    >>> _pair_hashes(np.array([0, 1, 2])).tolist()
    [1, 40505]
    """
    return _pair_hash(codes[:-1], codes[1:])  # type: ignore[no-any-return]


def _pair_hash(first: Any, second: Any) -> Any:
    hashes = first * 40503
    hashes += second
    hashes &= _FILTER_SIZE - 1
    return hashes


def _reached(starts: Array, ends: Array, wanted: Array) -> Array:
    """Those of the `wanted` matches that a left-to-right scan takes.

    The scan skips every match that starts inside one that it has taken. Here it takes the match
    at 0, so skips the one at 1, and so takes the one at 2:

    >>> _reached(np.array([0, 1, 2]), np.array([2, 3, 4]), np.array([1, 2])).tolist()
    [2]

    A match that no earlier one overlaps is always taken. So a scan is needed only for the few
    wanted ones that are overlapped, and can start at the last free match before each.
    """
    reach = np.maximum.accumulate(ends)
    taken = (starts.take(wanted) >= reach.take(wanted - 1)) | (wanted == 0)
    start_at = starts.data
    end_at = ends.data
    reach_at = reach.data
    doubtful = where(~taken)
    scanned = position = 0  # Matches before `scanned` are decided, and end at `position`.
    verdicts = []
    for match in wanted.take(doubtful).tolist():
        first = match
        while first > scanned and start_at[first] < reach_at[first - 1]:
            first -= 1
        for each in range(first, match + 1):
            free = start_at[each] >= position
            if free:
                position = end_at[each]
        scanned = match + 1
        verdicts.append(free)
    taken[doubtful] = verdicts
    return wanted.compress(taken)
