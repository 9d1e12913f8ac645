"""The dictionaries that readings come from: the shipped ones, or the installed pypinyin's."""

import hashlib
import sys
from collections import Counter
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Self

import numpy as np

from extra_tokenizers.utils.ragged import Array, code_points, lengths_of

CODE_POINTS = sys.maxunicode + 1


@dataclass(frozen=True, eq=False)
class Lexicon:
    """Characters and phrases with their readings. A reading is an index into `syllables`."""

    syllables: Array
    """Spellings such as `mao1`. The first is empty, and stands for no reading."""
    han_ranges: Array
    """Rows of `[first, last + 1]`. Other characters have no reading and break a phrase."""
    chars: Array
    char_counts: Array
    char_readings: Array
    """`char_counts[i]` readings for each of `chars`, the usual one first."""
    phrase_lengths: Array
    phrase_chars: Array
    phrase_readings: Array
    falls_back: Array
    """Whether a prefix that is no phrase yields to the longest phrase that it starts with."""

    @classmethod
    def shipped(cls) -> Self:
        """The dictionaries of pypinyin 0.38.1, which ChineseBERT was trained with."""
        resource = files("extra_tokenizers.pinyin") / "readings.npz"
        with resource.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            return cls(**arrays)

    @classmethod
    def from_pypinyin(cls) -> Self:
        """A snapshot of the importable pypinyin, with whatever has been loaded into it."""
        import pypinyin
        from pypinyin.constants import PHRASES_DICT, PINYIN_DICT, RE_HANS, Style
        from pypinyin.style import convert

        numbers = {"": 0}

        @cache
        def number(reading: str) -> int:
            return numbers.setdefault(convert(reading, Style.TONE3, True), len(numbers))

        chars = sorted(PINYIN_DICT)
        phrases = sorted(filter(None, PHRASES_DICT))
        for phrase in phrases:
            if len(PHRASES_DICT[phrase]) != len(phrase):
                raise ValueError(
                    f"pypinyin's phrase {phrase!r} has {len(phrase)} characters but "
                    f"{len(PHRASES_DICT[phrase])} readings. Check what was given to "
                    "pypinyin.load_phrases_dict."
                )
        by_char = [dict.fromkeys(map(number, PINYIN_DICT[char].split(","))) for char in chars]
        by_phrase = [number(choices[0]) for phrase in phrases for choices in PHRASES_DICT[phrase]]
        # Unicode keeps Han characters in its first four planes.
        is_han = [RE_HANS.match(chr(code)) is not None for code in range(0x40000)]
        edges = np.flatnonzero(np.diff([False, *is_han, False]))
        version = tuple(map(int, pypinyin.__version__.split(".")[:2]))
        return cls(
            syllables=np.array(list(numbers)),
            han_ranges=edges.reshape(-1, 2).astype("<u4"),
            chars=np.array(chars, "<u4"),
            char_counts=lengths_of(by_char).astype("<u2"),
            char_readings=np.array([reading for each in by_char for reading in each], "<u2"),
            phrase_lengths=lengths_of(phrases).astype("<u2"),
            phrase_chars=code_points("".join(phrases)).astype("<u4"),
            phrase_readings=np.array(by_phrase, "<u2"),
            falls_back=np.array(version >= (0, 55)),
        )

    def count_phrase_readings(self) -> Counter[tuple[int, int]]:
        """For each code point and reading, how often the phrases read that character so."""
        return Counter(zip(self.phrase_chars.data, self.phrase_readings.data, strict=True))

    def digest(self) -> str:
        """A short hash of the content."""
        content = b"\0".join(array.tobytes() for array in vars(self).values())
        return hashlib.sha256(content).hexdigest()[:16]
