"""Readings that the user fixes. They are laid over the ordinary ones, so nothing else moves."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any

import numpy as np

from extra_tokenizers.pinyin.han import is_han
from extra_tokenizers.pinyin.trie import Trie
from extra_tokenizers.utils.ragged import Array, code_points, lengths_of

MAX_PHRASE_CHARS = 1_000
"""The longest phrase in pypinyin's dictionary has about ten."""


class FixedPhrases:
    """Phrases such as `{"单老师": "shan4 lao3 shi1"}`.

    `number` gives a syllable's number, and takes the place to name in an error too.
    """

    def __init__(self, phrases: Mapping[str, Any], number: Callable[[Any, str], int]) -> None:
        if not isinstance(phrases, Mapping):
            raise TypeError(
                f"phrases must be a mapping such as {{'单老师': 'shan4 lao3 shi1'}}, "
                f"but is {type(phrases).__name__}."
            )
        split = {phrase: _split(phrase, spelled) for phrase, spelled in phrases.items()}
        ordered = sorted(split)
        readings = [
            number(syllable, f", in the reading of {phrase!r} among the phrases,")
            for phrase in ordered
            for syllable in split[phrase]
        ]
        self.phrases = {phrase: deepcopy(phrases[phrase]) for phrase in ordered}
        self.readings = np.array(readings, np.uint16)
        self.trie = Trie(code_points("".join(ordered)), lengths_of(ordered)) if phrases else None

    def apply(self, readings: Array, *forms: Array) -> None:
        """Overwrite `readings` where a phrase occurs in any form of the text's code points.

        Where occurrences overlap, the longer wins, then the earlier, then the later form.
        """
        trie = self.trie
        if trie is None:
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
            targets = starts[same]
            sources = trie.offset[nodes[same]]
            for step in range(length):
                readings[targets + step] = self.readings[sources + step]


def _split(phrase: object, spelled: object) -> list[Any]:
    """The phrase's syllables, as they were typed."""
    if isinstance(phrase, str) and len(phrase) > MAX_PHRASE_CHARS:
        raise ValueError(
            f"phrases: {phrase[:10]!r}… has {len(phrase):,} characters, but the limit is "
            f"{MAX_PHRASE_CHARS:,}."
        )
    if not (isinstance(phrase, str) and is_han(phrase)):
        raise ValueError(f"phrases: {phrase!r} must be made of Han characters only.")
    if not isinstance(spelled, str | list | tuple):
        raise TypeError(
            f"phrases: the reading of {phrase!r} must be one string such as 'shan4 lao3 shi1', or "
            f"a list of syllables, but is {spelled!r}."
        )
    syllables = spelled.split() if isinstance(spelled, str) else [*spelled]
    if len(syllables) != len(phrase):
        raise ValueError(
            f"phrases: {phrase!r} has {len(phrase)} characters, but {spelled!r} has "
            f"{len(syllables)} syllables. Give one for each, with spaces between them."
        )
    return syllables
