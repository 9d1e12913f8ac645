"""Joining pre-split words into a text, as it would be written."""

import re
from collections.abc import Sequence

from extra_tokenizers.pinyin.han import HAN, PUNCTUATION

UNSPACED = (
    f"{HAN}"
    "\u0e00-\u0fff"  # Thai, Lao and Tibetan
    "\u1000-\u109f"  # Myanmar
    "\u1780-\u17ff"  # Khmer
    "\u3005\u3006\u3040-\u30ff\u31f0-\u31ff\uff66-\uff9f"  # Kana, and marks such as 々
    "\u3100-\u312f\u31a0-\u31bf"  # Bopomofo
    "\ua000-\ua48f"  # Yi
)
"""The scripts that have no spaces between words, as the inside of a character class."""

_NEEDS_NO_SPACE = re.compile(rf"[\s{UNSPACED}{PUNCTUATION}]")


def with_spaces(words: Sequence[str]) -> list[str]:
    """Return each word, with a space in front of it where one would be written.

    >>> with_spaces(["I", "love", "北京", "和", "New", "York", "。"])
    ['I', ' love', '北京', '和', 'New', ' York', '。']
    """
    spaced = []
    last_char = " "
    for word in words:
        needs_space = word and not _NEEDS_NO_SPACE.search(last_char + word[0])
        spaced.append(" " + word if needs_space else word)
        last_char = word[-1:] or last_char
    return spaced
