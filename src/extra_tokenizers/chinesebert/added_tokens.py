"""Where a text may hold an added token. A false match costs only time, but none may be missed."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np

from extra_tokenizers.pinyin.lexicon import CODE_POINTS
from extra_tokenizers.utils.matching import WordIndex
from extra_tokenizers.utils.ragged import code_points

Match: TypeAlias = tuple[int, int, int | None]
"""A start, an end, and the token's id, or None if only the backend can decide what is there."""


class AddedTokenFinder:
    """Finds tokens in the raw text, or by their keys if they are matched after normalizing.

    A key is the normalized text without spaces and combining marks, which depend on their
    neighbours. So a text's key is its characters' keys end to end:

        text   新  i  P  a  d  ␣  é
        key    新  i  p  a  d     e

    Most added tokens are Chinese words with the default flags. Where one of these stands in the
    text exactly as it was added, the backend is not needed.

    Args:
        stands_alone: Whether a character is a token by itself, whatever its neighbours are.
    """

    def __init__(
        self,
        tokens: Mapping[int, Any],
        normalize: Callable[[str], str],
        stands_alone: Callable[[str], bool],
    ) -> None:
        self._normalize = normalize
        keys = {index: self.key(each.content) for index, each in tokens.items() if each.normalized}
        self.finds_all = all(keys.values())
        """False if a token is nothing but spaces or marks, and so has no key."""
        self._raw = WordIndex(each.content for each in tokens.values() if not each.normalized)
        self._keys = WordIndex(keys.values())
        uses = Counter(keys.values())
        self._simple = {
            key: index
            for index, key in keys.items()
            if _has_default_flags(tokens[index]) and tokens[index].content == key
            if uses[key] == 1 and all(map(stands_alone, key))
        }
        self._char_keys: dict[int, str] = {}
        self._key_lengths = np.zeros(CODE_POINTS, np.uint8)

    def learn(self, code: int) -> None:
        """Note a character's key. `find` needs that of every character in its text."""
        if self._keys.words:
            key = self._char_keys[code] = self.key(chr(code))
            self._key_lengths[code] = len(key)

    def key(self, text: str) -> str:
        kept = (char for char in self._normalize(text) if unicodedata.category(char)[0] != "M")
        return "".join("".join(kept).split())

    def find(self, text: str) -> list[Match]:
        """Every match, overlapping ones too. Those with an id are in order, the longest first."""
        matches: list[Match] = []
        if self._raw.occurs_in(text):
            matches = [(start, end, None) for start, end in self._raw.find(text)]
        if self._keys.words and (in_key := [*self._keys.find(text.translate(self._char_keys))]):
            origins = np.arange(len(text)).repeat(self._key_lengths.take(code_points(text))).data
            for first, end in in_key:
                start = origins[first]
                end = origins[end - 1] + 1
                matches.append((start, end, self._simple.get(text[start:end])))
        return matches


def _has_default_flags(token: Any) -> bool:
    return not (token.special or token.single_word or token.lstrip or token.rstrip)
