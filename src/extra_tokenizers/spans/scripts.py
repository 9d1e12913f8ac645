"""The scripts that are written without spaces between words."""

import re

from extra_tokenizers.pinyin.han import HAN

_UNSPACED = re.compile(
    f"[{HAN}"
    "\u0e00-\u0fff"  # Thai, Lao and Tibetan
    "\u1000-\u109f"  # Myanmar
    "\u1780-\u17ff"  # Khmer
    "\u3005\u3006\u3040-\u30ff\u31f0-\u31ff\uff66-\uff9f"  # Kana, and marks such as 々
    "\u3100-\u312f\u31a0-\u31bf"  # Bopomofo
    "\ua000-\ua48f"  # Yi
    "]"
)


def count_unspaced(text: str) -> int:
    """How many of the characters belong to such a script.

    >>> count_unspaced("トヨタ 车 ไทย car 한")
    7
    """
    return len(_UNSPACED.findall(text))
