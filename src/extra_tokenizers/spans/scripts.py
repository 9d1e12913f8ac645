"""The scripts that are written without spaces between words."""

import re

from extra_tokenizers.encoding.joining import UNSPACED

_UNSPACED = re.compile(f"[{UNSPACED}]")


def count_unspaced(text: str) -> int:
    """How many of the characters belong to such a script.

    >>> count_unspaced("トヨタ 车 ไทย car 한")
    7
    """
    return len(_UNSPACED.findall(text))
