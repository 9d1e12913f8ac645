"""A syllable's spelling, its eight ids, and its parts."""

import re
import unicodedata
from collections.abc import Container, Mapping, Sequence
from functools import lru_cache
from typing import Any

WIDTH = 8
ALPHABET = {symbol: index for index, symbol in enumerate("012345abcdefghijklmnopqrstuvwxyz")}

# The published table marks these neutral syllables with a 5, and no others.
_MARKED_NEUTRAL = """
a ba bei bian bo chen da dang de e gu guo hng huai huang huo jia jiang jie jiu ke la le lei li lie
lo lou luo ma me men mie na nang ne o ou qu shang shi shui si suo ti tiao tou wa xu ya yo zan zha
zhe zi zuo
"""
MARKED_NEUTRAL = frozenset(_MARKED_NEUTRAL.split())
# The breve is often typed for the third tone's caron.
_TONES = {"\u0304": "1", "\u0301": "2", "\u030c": "3", "\u0306": "3", "\u0300": "4"}
_TONE_MARK = re.compile(f"[{''.join(_TONES)}]")
_SYLLABLE = re.compile("([a-z]+)([0-5]?)")
_RESPELLINGS = [
    (re.compile(pattern), spelling)
    for pattern, spelling in (
        ("ɑ", "a"),  # Schoolbooks print these two.
        ("ɡ", "g"),
        ("ü|u:|(?<=[ln])u(?=e)", "v"),
        ("(?<=[jqxy])v", "u"),
        ("^r(?![a-z])", "er"),
        ("^ê", "ei"),  # The alphabet has no ê. pypinyin gives 欸 both readings, in every tone.
    )
]
# SCOPE's classes, numbered from 1.
_INITIALS = "zh ch sh b p m f d t n l g k h j q x r z c s y w"
_FINALS = """
a ai an ang ao e ei en eng er i ia ian iang iao ie in ing iong iu o ong ou u ua uai uan uang ue ui
un uo v ve
"""


def parse(syllable: Any, toneless: Container[str], place: str = "") -> str:
    """A syllable in any usual spelling, as the lexicon spells it. `place` goes into the error.

    In pypinyin's layout a syllable is a list of choices, of which the first counts.

    >>> [parse(each, {"de", "lve"}) for each in ("de5", "DE0", "lüè", "lu:e4", ["lue4"])]
    ['de', 'de', 'lve4', 'lve4', 'lve4']
    """
    typed = syllable[0] if isinstance(syllable, list | tuple) and syllable else syllable
    if not isinstance(typed, str):
        raise TypeError(f"{syllable!r}{place} is not a pinyin syllable, such as 'hao3' or 'hǎo'.")
    text = unicodedata.normalize("NFKD", typed).strip().lower()
    tones = [_TONES[mark] for mark in _TONE_MARK.findall(text)]
    text = unicodedata.normalize("NFC", _TONE_MARK.sub("", text))
    for pattern, spelling in _RESPELLINGS:
        text = pattern.sub(spelling, text)
    match = _SYLLABLE.fullmatch(text)
    if match is None or match[1] not in toneless or len(tones) + len(match[2]) > 1:
        raise ValueError(
            f"{typed!r}{place} is not a pinyin syllable. Spell one syllable with one tone, such as "
            "'lv4' or 'lǜ'. The neutral tone is 5, 0 or left out."
        )
    return match[1] + "".join([*tones, match[2]]).strip("05")


@lru_cache(maxsize=4096)
def parts(syllable: str | None) -> tuple[int, int, int]:
    """The classes of its initial, final and tone.

    >>> parts("mao1"), parts("an1"), parts("di"), parts(None)
    ((6, 5, 1), (0, 3, 1), (8, 11, 5), (0, 0, 0))
    """
    if not syllable:
        return 0, 0, 0
    letters = syllable.rstrip("12345")
    initials = _INITIALS.split()
    finals = _FINALS.split()
    initial = next(filter(letters.startswith, initials), "")
    final = letters.removeprefix(initial)
    return (
        initials.index(initial) + 1 if initial else 0,
        finals.index(final) + 1 if final in finals else 0,
        int(syllable[-1]) if letters != syllable else 5,
    )


def spell(
    syllable: str,
    alphabet: Mapping[str, int] = ALPHABET,
    overrides: Mapping[str, Sequence[int]] | None = None,
) -> list[int]:
    """The ids of a syllable. `overrides` stands in for the published table.

    >>> spell("mao1")
    [18, 6, 20, 1, 0, 0, 0, 0]
    """
    if overrides is None:
        if syllable in MARKED_NEUTRAL:
            syllable += "5"
    elif syllable and syllable in overrides:
        return list(overrides[syllable])
    if len(syllable) > WIDTH or not set(syllable) <= alphabet.keys():
        return [0] * WIDTH
    return [alphabet[symbol] for symbol in syllable] + [0] * (WIDTH - len(syllable))
