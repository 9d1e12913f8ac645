"""Texts as flat token arrays, and what a tokenizer supplies to get there."""

from typing import Any, NamedTuple, Protocol, TypeAlias

from extra_tokenizers.utils.ragged import Array, Lines

Offsets: TypeAlias = list[tuple[int, int]]
TextTokens: TypeAlias = tuple[list[int], Offsets, list[int]]
"""One text's ids, offsets and word ids. The last two are empty if they are not available."""


class Tokens(NamedTuple):
    """Several texts' tokens end to end, without special tokens.

    The lines `"好 playing\\n猫\\n"` have the tokens 好, play, ##ing and 猫:

        counts   3  1
        starts   0  2  6  10
        lengths  1  4  3  1
        words    0  1  1  2
    """

    counts: Array
    """How many tokens each text has."""
    ids: Array
    starts: Any = None
    """Where each token starts in the joined lines, if the splitter has positions."""
    lengths: Any = None
    """How many characters each token spans."""
    words: Any = None
    """Each token's word, counted through all the texts, if the call needs it."""


class Splitter(Protocol):
    """A tokenizer's fast path from texts to tokens, for one state of its backend."""

    has_positions: bool
    """Whether it gives offsets and words. An extra output needs them."""

    def split(self, lines: Lines, split_special_tokens: bool, with_words: bool) -> Tokens:
        """The tokens of many texts."""

    def split_one(self, text: str, split_special_tokens: bool, with_words: bool) -> TextTokens:
        """The tokens of one short text, in plain Python."""


ONE_EACH = [(at, at + 1) for at in range(256)]
"""The offsets of a text in which every character is a token."""
