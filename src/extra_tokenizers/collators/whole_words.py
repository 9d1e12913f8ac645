"""Finding words from tokens alone, so that no extra column has to reach the collator."""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import TypeAlias

Segmenter: TypeAlias = Callable[[str], Iterable[str]]


def word_numbers(tokens: Sequence[str | None], segmenter: Segmenter) -> list[int]:
    """Number the words from 0, and give each token its word's. None is a break, and gets -1.

    The segmenter sees the text that the tokens spell. A `##` piece stays with the one before it.
    """
    parts = []
    starts = []
    length = 0
    previous = " "
    for token in tokens:
        part = " " if token is None else token.removeprefix("##")
        if token and token == part and _is_spaced(previous) and _is_spaced(token[0]):
            parts.append(" ")
            length += 1
        starts.append(length)
        parts.append(part)
        length = length + len(part)
        previous = part[-1:]

    cuts = _cuts("".join(parts), segmenter)
    numbers = []
    word = -1
    in_word = False
    for token, start in zip(tokens, starts, strict=True):
        if token is not None and not (in_word and (token.startswith("##") or start not in cuts)):
            word += 1
        in_word = token is not None
        numbers.append(word if in_word else -1)
    return numbers


def words_by_decoding(tokens: Sequence[str | None], join: Callable[[list[str]], str]) -> list[int]:
    """Number the words of any tokenizer's tokens, by the text that `join` makes of each two.

    A word goes on where two letters or digits touch, after a token that is only a space, and
    within the bytes of one character. None is a break.

    >>> words_by_decoding([None, "un", "fair", " ", "rule", "!", "猫", "狗"], "".join)
    [0, 1, 1, 2, 2, 3, 4, 5]
    """
    numbers = [0] if tokens else []
    word: list[str] = []
    for previous, token in pairwise(tokens):
        continues = False
        if previous is not None and token is not None:
            word = [*word[-3:], previous]  # A character has up to four bytes.
            before = join(word)
            last_char = before[-1:].strip()
            next_char = join([*word, token])[len(before) :][:1]
            is_inside = last_char == "\ufffd" and next_char != " "
            continues = not last_char or is_inside or all(map(_is_spaced, (last_char, next_char)))
        if not continues:
            word = []
        numbers.append(numbers[-1] + (not continues))
    return numbers


def _is_spaced(char: str) -> bool:
    """Whether this is a letter or digit of a script that has spaces between its words."""
    return char.isalnum() and char < "\u2e80"


def _cuts(text: str, segmenter: Segmenter) -> set[int]:
    """Where words start and end. A segmenter may leave out white space."""
    cuts = set()
    position = 0
    for word in segmenter(text):
        start = text.find(word, position) if isinstance(word, str) else -1
        if start < 0:
            raise ValueError(
                f"The segmenter must return the words of its text in order, but {word!r} is not "
                f"in {text[position : position + 30]!r}."
            )
        position = start + len(word)
        cuts |= {start, position}
    return cuts
