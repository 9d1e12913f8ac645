"""Where a text may hold an added token. A false match costs only time, but none may be missed."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping
from typing import TypeAlias

import numpy as np
from tokenizers import AddedToken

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
        tokens: Mapping[int, AddedToken],
        normalize: Callable[[str], str],
        stands_alone: Callable[[str], bool],
    ) -> None:
        self._normalize = normalize
        keys = {
            index: self.key(token.content) for index, token in tokens.items() if token.normalized
        }
        self.finds_all = all(keys.values())
        """False if a token is nothing but spaces or marks, and so has no key."""
        self._raw = WordIndex(token.content for token in tokens.values() if not token.normalized)
        self._keys = WordIndex(keys.values())

        key_counts = Counter(keys.values())
        self._simple_ids = {}
        """The tokens that need no backend where they stand in a text exactly."""
        for index, key in keys.items():
            is_plain = _has_default_flags(tokens[index]) and tokens[index].content == key
            if is_plain and key_counts[key] == 1 and all(map(stands_alone, key)):
                self._simple_ids[key] = index
        self._char_keys: dict[int, str] = {}
        self._key_lengths = np.zeros(CODE_POINTS, np.uint8)

    def learn(self, code: int) -> None:
        """Note a character's key. `find` needs that of every character in its text."""
        if self._keys.words:
            key = self.key(chr(code))
            self._char_keys[code] = key
            self._key_lengths[code] = len(key)

    def key(self, text: str) -> str:
        normalized = self._normalize(text)
        without_marks = "".join(char for char in normalized if unicodedata.category(char)[0] != "M")
        return "".join(without_marks.split())

    def find(self, text: str) -> list[Match]:
        """Every match, overlapping ones too. Those with an id are in order, the longest first."""
        matches: list[Match] = []
        if self._raw.may_occur_in(text):
            matches = [(start, end, None) for start, end in self._raw.find(text)]
        if not self._keys.words:
            return matches
        key = text.translate(self._char_keys)
        spans = list(self._keys.find(key))
        if spans and key != text:
            # For each character of the key, the one in the text that it comes from.
            origins = np.arange(len(text)).repeat(self._key_lengths.take(code_points(text))).data
            spans = [(origins[start], origins[end - 1] + 1) for start, end in spans]
        simple_id = self._simple_ids.get
        return matches + [(start, end, simple_id(text[start:end])) for start, end in spans]


def _has_default_flags(token: AddedToken) -> bool:
    return not (token.special or token.single_word or token.lstrip or token.rstrip)
