"""Characters that sound alike, and the typos that a pinyin keyboard makes of them."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from extra_tokenizers.pinyin.han import is_common
from extra_tokenizers.pinyin.lexicon import CODE_POINTS
from extra_tokenizers.pinyin.loose import loose_reader
from extra_tokenizers.pinyin.transcriber import Transcriber
from extra_tokenizers.utils.ragged import Array, boundaries, where

# How many times likelier a typo is if its character is a common one, and if it keeps the tone.
_COMMON = 50
_SAME_TONE = 4


class Homophones:
    """Chooses among `chars`, the likeliest first.

    A character's weight for a reading is the number of the dictionary's phrases that read it so,
    plus one for its usual reading.
    """

    def __init__(self, transcriber: Transcriber, chars: Iterable[str]) -> None:
        self._reader = reader = transcriber.reader
        self._syllables = transcriber.syllables
        self._fold = loose_reader(reader).fold
        uses = reader.lexicon.count_phrase_readings()
        self._by_sound: dict[str, list[tuple[int, int, int]]] = defaultdict(list)
        for char in sorted(set(chars)):
            code = ord(char)
            factor = _COMMON if is_common(char) else 1
            for reading in reader.all_readings(char):
                weight = (uses[code, reading] + int(reading == reader.usual[code])) * factor
                self._by_sound[self._sound(reading)].append((weight, code, reading))

        # Each syllable's candidates lie together, and so do the forms of one character.
        fold = self._fold.data
        candidates = sorted(
            (wanted * CODE_POINTS + fold[code], code, weight * _SAME_TONE ** (reading == wanted))
            for wanted in range(1, len(self._syllables))
            for weight, code, reading in self._by_sound[self._sound(wanted)]
        )
        self._keys, self._codes, weights = np.array(candidates, np.int64).reshape(-1, 3).T.copy()
        self._totals = boundaries(weights)

    def of(self, char: str, tone: bool) -> list[str]:
        """The other characters that share a reading with `char`. Its usual reading comes first."""
        readings = self._reader.all_readings(char)
        found = [
            (rank, -weight, code)
            for rank, sound in enumerate(map(self._sound, readings))
            for weight, code, reading in self._by_sound[sound]
            if code != ord(char) and (reading in readings or not tone)
        ]
        return [*dict.fromkeys(chr(code) for *_, code in sorted(found))]

    def mistype(self, codes: Array, readings: Array, count: int, rng: np.random.Generator) -> Array:
        """The code points, with `count` of them, or all that can be, replaced by homophones.

        The candidates' weights lie end to end on a line. Where 气 (weight 5) is to be replaced:

            汽 汽 | 气 气 气 气 气 | 器 器 器

        a point is drawn among the five places of the others, and steps over 气's if it is past 汽.

        >>> from extra_tokenizers.pinyin.reader import shipped_reader
        >>> from extra_tokenizers.utils.ragged import code_points
        >>> transcriber, codes = Transcriber(shipped_reader(), {}, {}, None), code_points("天气。")
        >>> homophones, readings = Homophones(transcriber, "天气汽"), transcriber.read_codes(codes)
        >>> "".join(map(chr, homophones.mistype(codes, readings, 2, np.random.default_rng())))
        '天汽。'
        """
        places = where(readings != 0)
        first = readings[places].astype(np.int64) * CODE_POINTS
        pairs, pair_of_place = np.unique(first + self._fold[codes[places]], return_inverse=True)
        first = pairs - pairs % CODE_POINTS
        start, own_start, own_end, end = (
            self._totals[self._keys.searchsorted(keys)]
            for keys in (first, pairs, pairs + 1, first + CODE_POINTS)
        )
        own = own_end - own_start
        others = end - start - own
        possible = where(others[pair_of_place] > 0)
        chosen = rng.choice(possible, min(count, len(possible)), replace=False)
        pair_index = pair_of_place[chosen]
        points = start[pair_index] + rng.integers(others[pair_index])
        points += own[pair_index] * (points >= own_start[pair_index])
        codes = codes.copy()
        codes[places[chosen]] = self._codes[self._totals.searchsorted(points, "right") - 1]
        return codes

    def _sound(self, reading: int) -> str:
        return self._syllables[reading].rstrip("1234")
