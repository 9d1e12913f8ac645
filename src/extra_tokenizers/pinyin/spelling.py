"""From a syllable to its eight ids."""

from collections.abc import Mapping, Sequence

WIDTH = 8
ALPHABET = {symbol: index for index, symbol in enumerate("012345abcdefghijklmnopqrstuvwxyz")}

# The published table marks these neutral syllables with a 5, and no others.
_MARKED_NEUTRAL = """
a ba bei bian bo chen da dang de e gu guo hng huai huang huo jia jiang jie jiu ke la le lei li lie
lo lou luo ma me men mie na nang ne o ou qu shang shi shui si suo ti tiao tou wa xu ya yo zan zha
zhe zi zuo
"""
MARKED_NEUTRAL = frozenset(_MARKED_NEUTRAL.split())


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
