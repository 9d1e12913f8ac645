"""The reader, the user's phrases and the spelling, joined."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from extra_tokenizers.pinyin.han import is_han
from extra_tokenizers.pinyin.loose import loose_reader
from extra_tokenizers.pinyin.phrases import FixedPhrases
from extra_tokenizers.pinyin.reader import Reader
from extra_tokenizers.pinyin.spelling import parse, spell
from extra_tokenizers.ragged import Array, code_points, join_lines

# Below this many characters, the fixed cost of NumPy's calls outweighs their speed.
_SHORT = 300


class Transcriber:
    """Gives each character a syllable number. `rows[number]` is that syllable's eight ids.

    With `context="none"`, characters get only the fixed phrases' readings. A token that is left
    without one then gets `read_token`'s.
    """

    def __init__(
        self,
        reader: Reader,
        phrases: Mapping[str, str],
        alphabet: Mapping[str, int],
        overrides: Mapping[str, Sequence[int]] | None,
        context: str = "exact",
    ) -> None:
        if context not in ("exact", "loose", "none"):
            raise ValueError(f"context must be 'exact', 'loose' or 'none', not {context!r}.")
        self.reader, self.context = reader, context
        self._loose = loose_reader(reader) if context == "loose" else None
        self._fixed = FixedPhrases(phrases, reader.lexicon.syllables.tolist())
        self.phrases, self.syllables = self._fixed.phrases, self._fixed.syllables
        self._plain = context == "exact" and not phrases
        self._alphabet, self._overrides = alphabet, overrides
        self._symbols = {index: symbol for symbol, index in alphabet.items() if index} | {0: ""}
        self.rows = [spell(syllable, alphabet, overrides) for syllable in self.syllables]

    def may_read(self, char: str) -> bool:
        """Whether the character could get a reading in any text."""
        return is_han(char) or bool(self.reader.in_range[ord(char)])

    def read_codes(self, codes: Array) -> Array:
        """The syllable number of each code point. The last must not be Han."""
        if self.context != "none":
            return self.read_in_context(codes)
        readings = np.zeros(len(codes), np.uint16)
        self._fixed.apply(readings, codes)
        return readings

    def read_in_context(self, codes: Array) -> Array:
        """As `read_codes`, but in context even if the tokenizer reads without."""
        if (loose := self._loose) is None:
            readings = self.reader.read(codes)
            self._fixed.apply(readings, codes)
            return readings
        readings, positions = np.zeros(len(codes), np.uint16), loose.positions(codes)
        found = loose.read(codes := codes.take(positions))
        self._fixed.apply(found, loose.fold.take(codes), codes)
        readings[positions] = found
        return readings

    def read_token(self, token: str) -> int:
        """The syllable number that a token gets from its own spelling, if context is not used."""
        token = token.strip()  # The backend puts spaces around an added Han token.
        return (
            int(self.reader.usual[ord(token)]) if self.context == "none" and len(token) == 1 else 0
        )

    def read_short(self, text: str) -> list[int]:
        """The syllable number of each character of one short text."""
        if not self._plain:
            return self.read_codes(code_points(text + "\n"))[:-1].tolist()  # type: ignore[no-any-return]
        return self.reader.read_short(text)

    def read(self, texts: Sequence[str]) -> Sequence[Sequence[int]]:
        """The syllable number of each character, for each text on its own."""
        if self._plain and sum(map(len, texts)) < _SHORT:
            return [self.reader.read_short(text) for text in texts]
        joined, bounds = join_lines(texts)
        readings = self.read_codes(code_points(joined)).data
        return [readings[start : end - 1] for start, end in pairwise(bounds.tolist())]

    def encode(self, syllable: str | None) -> list[int]:
        """The eight ids of a syllable that a user typed, or zeros for None."""
        syllable = parse(syllable, self._fixed.toneless) if syllable else ""
        return spell(syllable, self._alphabet, self._overrides)

    def decode(self, row: Sequence[int]) -> str | None:
        """The syllable that eight ids spell, or None for zeros."""
        try:
            return "".join([self._symbols[index] for index in row]) or None
        except (KeyError, TypeError):
            raise ValueError(f"{row} holds an id that is not in the pinyin alphabet.") from None

    def __reduce__(self) -> tuple[type["Transcriber"], tuple[Any, ...]]:
        parts = self.reader, self.phrases, self._alphabet, self._overrides, self.context
        return Transcriber, parts
