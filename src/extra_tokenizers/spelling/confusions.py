"""How easily one Han character is written for another, and which must never be swapped."""

import re
from collections import Counter, defaultdict
from enum import IntFlag, auto
from functools import cache, lru_cache

import numpy as np

from extra_tokenizers.pinyin.han import is_common
from extra_tokenizers.pinyin.loose import variants
from extra_tokenizers.pinyin.reader import shipped_reader
from extra_tokenizers.utils.ragged import Array

# No model can detect whom a pronoun means. The last two are regional spellings of one word.
_INTERCHANGEABLE = ("他她它牠祂", "你妳", "着著", "什甚")


class Likeness(IntFlag):
    """What holds for a written character and a candidate, by their two commonest readings."""

    SAME_SYLLABLE = auto()
    """In any tone."""
    NEAR_SYLLABLE = auto()
    """The same but for zh/z, ch/c, sh/s, n/l, -ng/-n and ü/u, which the rest ignore too."""
    ONE_LETTER_APART = auto()
    SAME_INITIAL = auto()
    SAME_FINAL = auto()
    NEAR_BY_USUAL_READINGS = auto()
    SAME_USUAL_READING = auto()
    """With its tone."""
    COMMON_CANDIDATE = auto()
    COMMON_WRITTEN = auto()
    TO_ADVERBIAL_DE = auto()
    """地 or 得 for another of 的, 地 and 得. Models have seen 的 written for all three."""
    TO_PLAIN_DE = auto()
    FORBIDDEN = auto()


class Confusions:
    """The likenesses among a vocabulary's characters."""

    def __init__(self, chars: list[str]) -> None:
        numbers: dict[str, int] = {}
        pairs = [
            [numbers.setdefault(sound, len(numbers)) for sound in _syllables(char)]
            for char in chars
        ]
        self._usual, self._second = np.array(pairs).T
        self._toned = shipped_reader().usual.take([*map(ord, chars)])
        self._sounds = _compare([*numbers])

        fold = _simplified() | {char: group[0] for group in _INTERCHANGEABLE for char in group}
        self._forms = np.array([ord(fold.get(char, char)) for char in chars])
        self._is_common = np.array([is_common(_simplified().get(char, char)) for char in chars])
        self._scripts = np.array([_scripts().get(char, 0) for char in chars])
        self._is_de, self._is_plain_de = (np.isin(chars, [*each]) for each in ("的地得", "的"))

    def of(self, written: int, script: int) -> Array:
        """Return each character's `Likeness` to the one with this index, in this script.

        >>> found = Confusions([*"心新兴猫興"]).of(0, script_of("高兴"))
        >>> [bool(each & Likeness.NEAR_SYLLABLE) for each in found.tolist()]
        [True, True, True, False, True]
        >>> [bool(each & Likeness.FORBIDDEN) for each in found.tolist()]
        [True, False, False, False, True]
        """
        usual = self._sounds[self._usual[written]]
        either = usual | self._sounds[self._second[written]]
        likenesses: Array = either.take(self._usual) | either.take(self._second)
        for likeness, holds in (
            (
                Likeness.NEAR_BY_USUAL_READINGS,
                (usual & Likeness.NEAR_SYLLABLE.value > 0)[self._usual],
            ),
            (Likeness.SAME_USUAL_READING, self._toned == self._toned[written]),
            (Likeness.COMMON_CANDIDATE, self._is_common),
            (Likeness.COMMON_WRITTEN, self._is_common[written]),
            (Likeness.TO_ADVERBIAL_DE, self._is_de[written] & self._is_de & ~self._is_plain_de),
            (Likeness.TO_PLAIN_DE, self._is_de[written] & self._is_plain_de),
            (
                Likeness.FORBIDDEN,
                (self._forms == self._forms[written]) | (self._scripts == -script),
            ),
        ):
            likenesses |= holds * np.uint16(likeness)
        return likenesses


@cache
def sounds_of(char: str) -> frozenset[str]:
    """Return a character's two commonest syllables, spelled so that near ones are equal."""
    return frozenset(map(_near, _syllables(char))) - {""}


@lru_cache(maxsize=10_000)
def is_typo_for(written: str, meant: str, script: int) -> bool:
    """Return whether two characters sound the same or near, and may be swapped in this script.

    >>> [is_typo_for(written, "区", 1) for written in "去區猫a"]
    [True, False, False, False]
    """
    if sounds_of(written).isdisjoint(sounds_of(meant)):
        return False
    return not Confusions([written, meant]).of(0, script)[1] & Likeness.FORBIDDEN


def script_of(text: str) -> int:
    """Return -1 if the text has more traditional than simplified characters, and otherwise 1.

    >>> script_of("高興"), script_of("高兴"), script_of("高")
    (-1, 1, 1)
    """
    scripts = _scripts()
    return -1 if sum(scripts.get(char, 0) * n for char, n in Counter(text).items()) < 0 else 1


@cache
def _syllables(char: str) -> tuple[str, str]:
    """Return a character's usual syllable and its next commonest one in phrases, without tones.

    The dictionary of characters also lists rare readings, in no useful order.

    >>> _syllables("还"), _syllables("猫"), _syllables("a")
    (('hai', 'huan'), ('mao', 'mao'), ('', ''))
    """
    reader = shipped_reader()
    usual = str(reader.lexicon.syllables[reader.usual[ord(char)]]).rstrip("1234")
    used = _in_phrases().get(_simplified().get(char, char), Counter())
    return usual, next((other for other, _ in used.most_common() if other != usual), usual)


@cache
def _in_phrases() -> dict[str, Counter[str]]:
    """Count the dictionary's phrases that give each character each toneless syllable."""
    lexicon = shipped_reader().lexicon
    counts = defaultdict[str, Counter[str]](Counter)
    spelled = [syllable.rstrip("1234") for syllable in lexicon.syllables.tolist()]
    for (code, reading), count in lexicon.count_phrase_readings().items():
        counts[chr(code)][spelled[reading]] += count
    return counts


@cache
def _near(syllable: str) -> str:
    """Return one spelling for all the syllables that are near each other."""
    return re.sub("^n(?=.)", "l", re.sub("(?<=[zcs])h|(?<=n)g", "", syllable).replace("v", "u"))


@cache
def _simplified() -> dict[str, str]:
    table = variants()
    return dict(zip(map(chr, table.traditional), map(chr, table.simplified), strict=True))


@cache
def _scripts() -> dict[str, int]:
    """Map each character that has a script to it. Big5 starts with the common traditional ones."""
    table = variants()
    simplified = (chr(code) for code in table.simplified[table.simplified != table.traditional])
    only = [char for char in simplified if not b"\xa4" <= char.encode("big5", "ignore") < b"\xc7"]
    return dict.fromkeys(only, 1) | dict.fromkeys(map(chr, table.traditional[~table.stays]), -1)


def _compare(syllables: list[str]) -> Array:
    """Return the likeness in sound of each syllable to each. The empty one is like no other.

    >>> Likeness(_compare(["zhang", "zao"])[0, 1].item())
    <Likeness.ONE_LETTER_APART|SAME_INITIAL: 12>
    """
    near = [*map(_near, syllables)]
    keys: dict[Likeness, list[set[str]]] = {
        Likeness.SAME_SYLLABLE: [{syllable} for syllable in syllables],
        Likeness.NEAR_SYLLABLE: [{syllable} for syllable in near],
        Likeness.ONE_LETTER_APART: [_with_a_blank(syllable) for syllable in near],
        Likeness.SAME_INITIAL: [{syllable[:1]} for syllable in near],
        Likeness.SAME_FINAL: [{re.sub("^[^aeiou]+", "", syllable)} for syllable in near],
    }
    table = np.zeros((len(syllables),) * 2, np.uint16)
    for likeness, sets in keys.items():
        table |= np.array([[not a.isdisjoint(b) for b in sets] for a in sets]) * np.uint16(likeness)
    is_read = np.array([*map(bool, syllables)])
    return table * (is_read & is_read[:, None])  # type: ignore[no-any-return]


def _with_a_blank(syllable: str) -> set[str]:
    """Return the syllable with a blank for one letter, or between two, in every way."""
    cuts = range(len(syllable) + 1)
    return {f"{syllable[:cut]}_{syllable[cut + gap :]}" for cut in cuts for gap in (0, 1)}
