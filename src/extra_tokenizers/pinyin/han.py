"""Which characters are Han."""

import re

HAN = "\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
"""The inside of a regular expression's character class."""

_RUN = re.compile(f"[{HAN}]+")


def is_han(text: str) -> bool:
    """Whether the text is one or more Han characters, and nothing else."""
    return _RUN.fullmatch(text) is not None


def han_char(token: str) -> str | None:
    """The one Han character that a WordPiece token stands for, or None.

    >>> [han_char(token) for token in ("猫", "##猫", "银行", "a")]
    ['猫', '猫', None, None]
    """
    char = token.removeprefix("##")
    return char if len(char) == 1 and is_han(char) else None
