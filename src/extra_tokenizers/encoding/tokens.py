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


class Annotator(Protocol):
    """Computes an extra output, by giving each character an entry number in a small table.

    For pinyin, that is the syllable number. Entry 0 is zeros. `placing.py` has the rule by which
    the tokens get their numbers.
    """

    option: str
    """The option of a call by which the caller chooses the characters' values."""
    entries: list[list[int]]
    entry_objects: Array
    """`entries` as an array of those lists."""
    table: Array
    """`entries` as int64."""
    compact_table: Array
    """`entries` in the field's storage type."""
    reads_tokens: bool
    """Whether a token that is left with entry 0 gets `read_token`'s entry."""

    def read(self, lines: Lines) -> Array:
        """The entry number of each character."""

    def read_one(self, text: str) -> list[int]:
        """What `read` gives for one short text, in plain Python."""

    def read_token(self, token: str) -> int:
        """The entry number that a token has by its own spelling."""

    def parse(self, given: object, text: str, place: str) -> list[int]:
        """The entry numbers that a caller has chosen for a text. `place` starts any error."""


ONE_EACH = [(at, at + 1) for at in range(256)]
"""The offsets of a text in which every character is a token."""
