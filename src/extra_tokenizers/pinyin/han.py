"""Which characters are Han."""

import re

HAN = "\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
"""The inside of a regular expression's character class."""

_RUN = re.compile(f"[{HAN}]+")
PUNCTUATION = "、-〆〈-〠〰〽︐-︙︰-﹏！-／：-＠［-｀｛-･"
_SPACE_BESIDE = re.compile(f"(?<=[{HAN}{PUNCTUATION}]) +|(?<! ) ++(?=[{HAN}{PUNCTUATION}])")


def is_han(text: str) -> bool:
    """Whether the text is one or more Han characters, and nothing else."""
    return _RUN.fullmatch(text) is not None


def is_common(char: str) -> bool:
    """Whether it is among the 3,755 everyday characters that GB 2312 lists first."""
    return b"\xb0" <= char.encode("gb2312", "ignore") < b"\xd8"


def count_han(text: str) -> int:
    """How many of the characters are Han."""
    return sum(map(len, _RUN.findall(text)))


def han_positions(text: str) -> list[int]:
    """Where the Han characters are.

    >>> han_positions("买3个")
    [0, 2]
    """
    return [at for run in _RUN.finditer(text) for at in range(*run.span())]


def join(text: str) -> str:
    """The text without spaces beside Han characters and full-width punctuation.

    >>> join("下 雨 ， 带 a b 伞")
    '下雨，带a b伞'
    """
    return _SPACE_BESIDE.sub("", text)


def han_char(token: str) -> str | None:
    """The one Han character that a WordPiece token stands for, or None.

    >>> [han_char(token) for token in ("猫", "##猫", "银行", "a")]
    ['猫', '猫', None, None]
    """
    char = token.removeprefix("##")
    return char if len(char) == 1 and is_han(char) else None
