"""The reader, the user's phrases and the spelling, joined."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from extra_tokenizers.pinyin.han import is_han
from extra_tokenizers.pinyin.phrases import FixedPhrases
from extra_tokenizers.pinyin.reader import Reader
from extra_tokenizers.pinyin.spelling import spell
from extra_tokenizers.ragged import Array, code_points, join_lines

# Below this many characters, the fixed cost of NumPy's calls outweighs their speed.
_SHORT = 300


class Transcriber:
    """Gives each character a syllable number. `rows[number]` is that syllable's eight ids."""

    def __init__(
        self,
        reader: Reader,
        phrases: Mapping[str, str],
        alphabet: Mapping[str, int],
        overrides: Mapping[str, Sequence[int]] | None,
    ) -> None:
        self.reader = reader
        self._fixed = FixedPhrases(phrases, reader.lexicon.syllables.tolist())
        self.phrases = self._fixed.phrases
        self._alphabet, self._overrides = alphabet, overrides
        self._symbols = {index: symbol for symbol, index in alphabet.items() if index} | {0: ""}
        self.rows = [spell(syllable, alphabet, overrides) for syllable in self._fixed.syllables]

    def may_read(self, char: str) -> bool:
        """Whether the character could get a reading in any text."""
        return is_han(char) or bool(self.reader.in_range[ord(char)])

    def read_codes(self, codes: Array) -> Array:
        """The syllable number of each code point. The last must not be Han."""
        readings = self.reader.read(codes)
        self._fixed.apply(codes, readings)
        return readings

    def read_short(self, text: str) -> list[int]:
        """The syllable number of each character of one short text."""
        if self.phrases:
            return self.read_codes(code_points(text + "\n"))[:-1].tolist()  # type: ignore[no-any-return]
        return self.reader.read_short(text)

    def read(self, texts: Sequence[str]) -> Sequence[Sequence[int]]:
        """The syllable number of each character, for each text on its own."""
        if not self.phrases and sum(map(len, texts)) < _SHORT:
            return [self.reader.read_short(text) for text in texts]
        joined, bounds = join_lines(texts)
        readings = self.read_codes(code_points(joined)).data
        return [readings[start : end - 1] for start, end in pairwise(bounds.tolist())]

    def decode(self, row: Sequence[int]) -> str | None:
        """The syllable that eight ids spell, or None for zeros."""
        try:
            return "".join([self._symbols[index] for index in row]) or None
        except (KeyError, TypeError):
            raise ValueError(f"{row} holds an id that is not in the pinyin alphabet.") from None

    def __reduce__(self) -> tuple[type["Transcriber"], tuple[Any, ...]]:
        return Transcriber, (self.reader, self.phrases, self._alphabet, self._overrides)
