"""The reader, the user's phrases and the spelling, joined."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from extra_tokenizers.pinyin.han import han_positions
from extra_tokenizers.pinyin.loose import loose_reader
from extra_tokenizers.pinyin.phrases import FixedPhrases
from extra_tokenizers.pinyin.reader import Reader
from extra_tokenizers.pinyin.syllables import parse, spell
from extra_tokenizers.utils.containers import as_list
from extra_tokenizers.utils.ragged import Array, Lines, join_lines


class Transcriber:
    """Gives each character a syllable number. `entries[number]` is that syllable's eight ids.

    With `context="none"`, characters get only the fixed phrases' readings. A token that
    is left without one then gets `read_token`'s.
    """

    def __init__(
        self,
        reader: Reader,
        phrases: Mapping[str, Any],
        alphabet: Mapping[str, int],
        overrides: Mapping[str, Sequence[int]] | None,
        context: str = "exact",
    ) -> None:
        if context not in ("exact", "loose", "none"):
            raise ValueError(f"context must be 'exact', 'loose' or 'none', not {context!r}.")
        self.reader = reader
        self.context = context
        self.reads_tokens = context == "none"
        self.loose = loose_reader(reader) if context == "loose" else None
        known = reader.lexicon.syllables.tolist()
        self._toneless = {syllable.rstrip("1234") for syllable in known} - {""}
        toned = (letters + tone for letters in sorted(self._toneless) for tone in ("", *"1234"))
        self.syllables: list[str] = [*dict.fromkeys([*known, *toned])]
        """The lexicon's, and then every other tone of them."""
        self._numbers = {syllable: number for number, syllable in enumerate(self.syllables)}
        self._typed: dict[Any, int] = {None: 0, "": 0, "xx5": 0}  # g2pM has xx5 for a lost reading.
        self.fixed = FixedPhrases(phrases, self._number)
        self.phrases = self.fixed.phrases
        self._plain = context == "exact" and not phrases
        self._alphabet = alphabet
        self._overrides = overrides
        self._symbols = {index: symbol for symbol, index in alphabet.items() if index} | {0: ""}
        self.entries = [spell(syllable, alphabet, overrides) for syllable in self.syllables]
        self.table = np.array(self.entries, np.int64)

    def read(self, lines: Lines) -> Array:
        """The syllable number of each character."""
        if self._plain:
            return self.reader.read(lines.codes, lines.text)
        return self.read_codes(lines.codes)

    def read_one(self, text: str) -> list[int]:
        """The syllable number of each character of one short text."""
        if self._plain:
            return self.reader.read_short(text)
        return self.read(join_lines([text]))[:-1].tolist()  # type: ignore[no-any-return]

    def read_codes(self, codes: Array) -> Array:
        """The syllable number of each code point. The last must not be Han."""
        if not self.reads_tokens:
            return self.read_in_context(codes)
        readings = np.zeros(len(codes), np.uint16)
        self.fixed.apply(readings, codes)
        return readings

    def read_in_context(self, codes: Array) -> Array:
        """As `read_codes`, but in context even if the tokenizer reads without."""
        loose = self.loose
        if loose is None:
            readings = self.reader.read(codes)
            self.fixed.apply(readings, codes)
            return readings
        readings = np.zeros(len(codes), np.uint16)
        positions = loose.positions(codes)
        codes = codes.take(positions)
        found = loose.read(codes)
        self.fixed.apply(found, loose.fold.take(codes), codes)
        readings[positions] = found
        return readings

    def read_token(self, token: str) -> int:
        """The syllable number that a token has by its own spelling."""
        return int(self.reader.usual[ord(token)]) if len(token) == 1 else 0

    def parse(self, given: object, text: str, place: str) -> list[int]:
        """The syllable number that a caller's readings give each character, or 0 for the default.

        >>> from extra_tokenizers.pinyin.reader import shipped_reader
        >>> transcriber = Transcriber(shipped_reader(), {}, {}, None)
        >>> [transcriber.syllables[number] for number in transcriber.parse("mǎi 个", "买3个", "")]
        ['mai3', '', '']
        """
        numbers = [0] * len(text)
        if given is None:
            return numbers
        entries = given.split() if isinstance(given, str) else as_list(given)
        if entries is None:
            raise TypeError(f"{place}: expected a list, a string or None, but found {given!r}.")
        if len(entries) == len(text):
            return self._parse_entries(entries, text, place)
        positions = han_positions(text)
        if len(entries) != len(positions):
            raise ValueError(
                f"{place}: {len(entries)} readings are given, but the text needs {len(text)} (one "
                f"for each character) or {len(positions)} (one for each Han character)."
            )
        chosen = self._parse_entries(entries, [text[index] for index in positions], place)
        for index, number in zip(positions, chosen, strict=True):
            numbers[index] = number
        return numbers

    def _parse_entries(self, entries: list[Any], chars: Sequence[str], place: str) -> list[int]:
        typed = self._typed
        try:
            return [0 if e == char else typed[e] for e, char in zip(entries, chars, strict=True)]
        except (KeyError, TypeError):  # A new spelling, or pypinyin's lists of choices.
            entries = [e[0] if isinstance(e, list | tuple) and e else e for e in entries]
        for entry, char in zip(entries, chars, strict=True):
            if not (
                entry is None or (isinstance(entry, str) and (entry == char or entry in typed))
            ):
                typed[entry] = self._number(entry, f", for {char!r} in {place},")
        return self._parse_entries(entries, chars, place)

    def _number(self, syllable: Any, place: str = "") -> int:
        return self._numbers[parse(syllable, self._toneless, place)]

    @cached_property
    def names(self) -> Array:
        """Each syllable as `decode` spells it, or None if its ids are all zeros."""
        names: list[str | None] = []
        for syllable, row in zip(self.syllables, self.entries, strict=True):
            decoded = self.decode(row)
            is_marked_neutral = decoded == syllable + "5"
            names.append(decoded if decoded is None or is_marked_neutral else syllable)
        return np.array(names, object)

    def encode(self, syllable: str | None) -> list[int]:
        """The eight ids of a syllable that a user typed, or zeros for None."""
        return self.entries[self._number(syllable) if syllable else 0].copy()

    def decode(self, row: Sequence[int]) -> str | None:
        """The syllable that eight ids spell, or None for zeros."""
        try:
            return "".join([self._symbols[index] for index in row]) or None
        except (KeyError, TypeError):
            raise ValueError(f"{row} holds an id that is not in the pinyin alphabet.") from None

    def __reduce__(self) -> tuple[type["Transcriber"], tuple[Any, ...]]:
        # `datasets` hashes a tokenizer's attributes through this. The caches must not count.
        parts = self.reader, self.phrases, self._alphabet, self._overrides, self.context
        return Transcriber, parts
