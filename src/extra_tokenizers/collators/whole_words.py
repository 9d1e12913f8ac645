"""Finding words from tokens alone, so that no extra column has to reach the collator."""

from collections.abc import Callable, Iterable, Sequence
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
