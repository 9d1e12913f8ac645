"""The rule by which a token gets its reading, or its entry in any other extra output.

A token gets the number of its first character that is not blank. For pinyin, a token of several
characters gets 0. A token that is left with 0 then gets the number of its id, if the output has
such numbers. The rule stands here twice: for arrays, and for the lists of one short text.
"""

from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from extra_tokenizers.encoding import joining
from extra_tokenizers.encoding.tokens import ONE_EACH, Offsets
from extra_tokenizers.utils.batch import Side
from extra_tokenizers.utils.ragged import Array, Lines, join_lines, lengths_of, where

if TYPE_CHECKING:
    from extra_tokenizers.encoding.prepared_output import PreparedOutput

# No character above U+3000 is white space.
_IS_BLANK = np.array([chr(code).isspace() for code in range(0x3002)])


class Spans(NamedTuple):
    """Where each token starts in some lines, and how many characters it spans."""

    lines: Lines
    starts: Array
    lengths: Array


class Places(NamedTuple):
    """Where tokens stand in the first texts of a batch, or in its second texts."""

    texts: Sequence[Side]
    spans: Spans | None
    """Each text is a line, or each word if they are pre-split. None if only `words` is needed."""
    words: Array | None
    """For pre-split input, each token's word, counted through all the texts."""

    def in_sentences(self, with_spaces: bool) -> Spans:
        """Return the tokens' spans in whole texts, for which pre-split words are joined.

        >>> spans = Spans(join_lines(["a", "cat", "ok"]), np.array([0, 2, 6]), np.array([1, 3, 2]))
        >>> joined = Places([["a", "cat"], ["ok"]], spans, np.arange(3)).in_sentences(True)
        >>> joined.lines.texts, joined.starts.tolist()
        (['a cat', 'ok'], [0, 2, 6])
        """
        assert self.spans
        if self.words is None:
            return self.spans
        word_lines, starts, lengths = self.spans
        texts = [*map(joining.with_spaces, self.texts)] if with_spaces else self.texts
        # A word ends after all the words up to it, and a line break for each earlier text.
        text_of_word = np.arange(len(texts)).repeat(lengths_of(texts))
        new_ends = lengths_of([*chain.from_iterable(texts)]).cumsum() + text_of_word
        old_ends = word_lines.bounds[1 : len(new_ends) + 1] - 1
        shifts = (new_ends - old_ends).take(self.words)
        return Spans(join_lines(["".join(words) for words in texts]), starts + shifts, lengths)

    def given_indices(self) -> Array:
        """Return which of a caller's values each token gets, or -1 if it has no character."""
        if self.words is not None:
            return self.words
        assert self.spans
        lines, starts, lengths = skip_blanks(self.spans)
        line_breaks_before = lines.bounds.searchsorted(starts, "right") - 1
        return np.where(lengths, starts - line_breaks_before, -1)


def lines_of(texts: Sequence[Any], pre_split: bool) -> Lines:
    """Return each text as a line, or else each word and one empty line, lest there be no lines."""
    return join_lines([*chain.from_iterable(texts), ""] if pre_split else texts)


def with_line_breaks(by_char: Array, lines: Lines) -> Array:
    """Return the characters' numbers, with a 0 for the line break after each text.

    >>> with_line_breaks(np.array([5, 6, 7]), join_lines(["ab", "c"])).tolist()
    [5, 6, 0, 7, 0]
    """
    text_ends = lines.bounds[1:] - np.arange(1, len(lines.bounds))
    return np.insert(by_char, text_ends, 0)


def skip_blanks(spans: Spans) -> Spans:
    """Return the spans without their leading blanks. A span of nothing but blanks stays whole.

    >>> skip_blanks(Spans(join_lines(["a  b"]), np.array([0, 1, 2]), np.array([1, 1, 2])))[1:]
    (array([0, 1, 3]), array([1, 1, 1]))
    """
    lines, starts, lengths = spans
    visible = np.append(where(~_IS_BLANK.take(lines.codes, mode="clip")), len(lines.codes))
    blank_counts = visible.take(visible.searchsorted(starts)) - starts
    blank_counts[blank_counts >= lengths] = 0
    return Spans(lines, starts + blank_counts, lengths - blank_counts)


def skip_blanks_in(text: str, offsets: Offsets) -> Offsets:
    """Return what `skip_blanks` gives, in plain Python.

    >>> skip_blanks_in("a  b", [(0, 1), (1, 2), (2, 4)])
    [(0, 1), (1, 2), (3, 4)]
    """
    return [(end - (len(text[start:end].lstrip()) or end - start), end) for start, end in offsets]


def place(
    output: "PreparedOutput", by_char: Array, ids: Array, starts: Array, lengths: Array
) -> Array:
    """Return each token's number, given each character's.

    by_char                     5 6 7
    starts, lengths             0, 1    1, 2
    result                      5       6
    single characters only      5       0
    """
    has_number = lengths == 1 if output.single_characters_only else lengths > 0
    numbers: Array = by_char.take(starts) * has_number
    if output.id_numbers is None:
        return numbers
    return np.where(numbers, numbers, output.id_numbers.take(ids))


def place_in_lists(
    output: "PreparedOutput", by_char: list[int] | None, ids: list[int], offsets: Offsets
) -> list[int]:
    """Return what `place` gives, in plain Python. `by_char` is None if only the ids decide."""
    if by_char is None:
        numbers = [0] * len(ids)
    elif len(by_char) <= len(ONE_EACH) and offsets == ONE_EACH[: len(by_char)]:
        numbers = by_char  # In most Chinese sentences every character is a token.
    elif output.single_characters_only:
        numbers = [by_char[start] if end - start == 1 else 0 for start, end in offsets]
    else:
        numbers = [by_char[start] if end > start else 0 for start, end in offsets]
    if output.id_numbers is None:
        return numbers
    fallbacks = output.id_numbers.data
    return [number or fallbacks[index] for number, index in zip(numbers, ids, strict=True)]
