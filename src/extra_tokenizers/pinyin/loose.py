"""Finding phrases in traditional characters and across spaces, for `context="loose"`."""

from dataclasses import replace
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from extra_tokenizers.pinyin.lexicon import CODE_POINTS, Lexicon
from extra_tokenizers.pinyin.reader import Reader
from extra_tokenizers.utils.ragged import Array, boundaries, code_points, spans, where

_SPACES = "\t \xa0\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))


class Variants(NamedTuple):
    """OpenCC's table of traditional characters."""

    traditional: Array
    simplified: Array
    """The first choice for each."""
    stays: Array
    """Whether simplified text uses the character too, as it does 乾 in 乾隆."""


@cache
def variants() -> Variants:
    """The shipped table."""
    resource = files("extra_tokenizers.pinyin") / "variants.npz"
    with resource.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
        return Variants(**arrays)


class LooseReader:
    """Reads text as `reader` would read it in simplified characters and without spaces.

    >>> from extra_tokenizers.pinyin.reader import shipped_reader
    >>> loose, codes = LooseReader(shipped_reader()), code_points("銀 行。")
    >>> kept = codes[loose.positions(codes)]
    >>> shipped_reader().lexicon.syllables[loose.read(kept)].tolist()
    ['yin2', 'hang2', '']
    """

    def __init__(self, reader: Reader) -> None:
        table = variants()
        self.is_kept = np.ones(CODE_POINTS, bool)
        self.is_kept[code_points(_SPACES)] = False
        self.fold = np.arange(CODE_POINTS)
        """The simplified form of each code point, if that has a reading."""
        readable = reader.usual[table.simplified] != 0
        self.fold[table.traditional[readable]] = table.simplified[readable]
        self.reader = Reader(_fold_phrases(reader.lexicon, self.fold))
        self.usual_when_folded = reader.usual[self.fold]
        self.usual_alone = self.usual_when_folded.copy()
        self.usual_alone[table.traditional[table.stays]] = reader.usual[
            table.traditional[table.stays]
        ]

    def positions(self, codes: Array) -> Array:
        """Where the characters other than spaces are. A line break still ends a phrase."""
        return where(self.is_kept.take(codes))

    def read(self, codes: Array) -> Array:
        """Read code points that hold no spaces. The last must not be Han."""
        readings = self.reader.read(self.fold.take(codes))
        return np.where(
            readings == self.usual_when_folded.take(codes), self.usual_alone.take(codes), readings
        )


loose_reader = lru_cache(maxsize=2)(LooseReader)


def _fold_phrases(lexicon: Lexicon, fold: Array) -> Lexicon:
    """The lexicon with simplified phrases. Of two that become one, the unchanged one is kept."""
    bounds = boundaries(lexicon.phrase_lengths)
    lengths = lexicon.phrase_lengths.astype(np.intp)
    chars = fold[lexicon.phrase_chars]
    changed = np.diff(boundaries(chars != lexicon.phrase_chars)[bounds]) > 0
    # A trie keeps the last of equal phrases. A phrase of one character sets its usual reading.
    order = np.concatenate([where(changed & (lengths > 1)), where(~changed)])
    taken = spans(bounds[order], lengths[order])
    return replace(
        lexicon,
        phrase_lengths=lexicon.phrase_lengths[order],
        phrase_chars=chars[taken],
        phrase_readings=lexicon.phrase_readings[taken],
    )
