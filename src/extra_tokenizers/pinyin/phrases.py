"""Readings that the user fixes. They are laid over the ordinary ones, so nothing else moves."""

from collections.abc import Mapping, Sequence

import numpy as np

from extra_tokenizers.pinyin.han import is_han
from extra_tokenizers.pinyin.spelling import parse
from extra_tokenizers.pinyin.trie import Trie
from extra_tokenizers.ragged import Array, code_points, lengths_of

MAX_PHRASE_CHARS = 1_000
"""The longest phrase in pypinyin's dictionary has about ten."""


class FixedPhrases:
    """Phrases such as `{"单老师": "shan4 lao3 shi1"}`, checked against a lexicon's syllables.

    `syllables` is the lexicon's list, followed by any tone of a syllable that it lacked.
    """

    def __init__(self, phrases: Mapping[str, str], syllables: Sequence[str]) -> None:
        if not isinstance(phrases, Mapping):
            raise TypeError(
                f"phrases must be a mapping such as {{'单老师': 'shan4 lao3 shi1'}}, "
                f"but is {type(phrases).__name__}."
            )
        numbers = {syllable: number for number, syllable in enumerate(syllables)}
        self.toneless = toneless = {syllable.rstrip("1234") for syllable in syllables}
        parsed = {phrase: _parse(phrase, spelled, toneless) for phrase, spelled in phrases.items()}
        ordered = sorted(parsed)
        readings = [
            numbers.setdefault(syllable, len(numbers))
            for phrase in ordered
            for syllable in parsed[phrase]
        ]
        self.phrases = {phrase: phrases[phrase] for phrase in ordered}
        self.syllables = list(numbers)
        self._readings = np.array(readings, np.uint16)
        self._trie = Trie(code_points("".join(ordered)), lengths_of(ordered)) if phrases else None

    def apply(self, readings: Array, *forms: Array) -> None:
        """Overwrite `readings` where a phrase occurs in any form of the text's code points.

        Where occurrences overlap, the longer wins, then the earlier, then the later form.
        """
        if (trie := self._trie) is None:
            return
        found = np.zeros(len(readings), np.intp)
        for codes in forms:
            deepest = trie.roots.take(codes)
            starts, nodes = trie.walk(codes, np.flatnonzero(deepest))
            deepest[starts] = nodes
            nodes = trie.phrase.take(deepest)
            found = np.where(trie.depth.take(nodes) < trie.depth.take(found), found, nodes)
        starts = np.flatnonzero(found)
        nodes = found[starts]
        lengths = trie.depth[nodes]
        for length in np.unique(lengths):
            same = lengths == length
            targets, sources = starts[same], trie.offset[nodes[same]]
            for step in range(length):
                readings[targets + step] = self._readings[sources + step]


def _parse(phrase: object, spelled: object, toneless: set[str]) -> list[str]:
    if isinstance(phrase, str) and len(phrase) > MAX_PHRASE_CHARS:
        raise ValueError(
            f"phrases: {phrase[:10]!r}… has {len(phrase):,} characters, but the limit is "
            f"{MAX_PHRASE_CHARS:,}."
        )
    if not (isinstance(phrase, str) and is_han(phrase)):
        raise ValueError(f"phrases: {phrase!r} must be made of Han characters only.")
    if not isinstance(spelled, str):
        raise TypeError(
            f"phrases: the reading of {phrase!r} must be one string such as 'shan4 lao3 shi1', "
            f"but is {spelled!r}."
        )
    if len(spelled.split()) != len(phrase):
        raise ValueError(
            f"phrases: {phrase!r} has {len(phrase)} characters, but {spelled!r} has "
            f"{len(spelled.split())} syllables. Give one for each, with spaces between them."
        )
    place = f", in the reading of {phrase!r} among the phrases,"
    return [parse(syllable, toneless, place) for syllable in spelled.split()]
