"""Whole texts as flat tokens with their offsets, from any fast tokenizer."""

import string
import sys
import unicodedata
from functools import cache
from itertools import chain
from typing import Any

import numpy as np

from extra_tokenizers.encoding.rows import OFFSETS
from extra_tokenizers.pinyin.han import is_han
from extra_tokenizers.spans.tokenizing import encode_whole
from extra_tokenizers.utils.ragged import Array, boundaries, join_lines, lengths_of, where
from extra_tokenizers.validation.texts import check_column


class Texts:
    """Texts, or pairs, encoded without truncation. The spans are in the last of the `columns`.

    The tokens of those texts lie end to end in the arrays below. For `["重庆 ok", "猫"]`:

        tokens   [CLS] 重 庆 ok [SEP] [CLS] 猫 [SEP]
        index          1  2  3              6
        owners         0  0  0              1
        starts         0  1  3              0
        bounds         0                    3  4
    """

    def __init__(
        self, tokenizer: Any, columns: list[tuple[str, Any]], options: Any, first_row: int
    ) -> None:
        self.tokenizer = tokenizer
        self.first_row = first_row
        self.side = len(columns) - 1
        self.is_split: bool = options.get("is_split_into_words", False)
        columns = [
            (name, check_column(column, sys.maxsize, name, first_row, self.is_split))
            for name, column in columns
        ]
        self.texts: list[Any] = columns[-1][1]
        self.rows = encode_whole(tokenizer, columns, options, first_row)
        self.index = where(self.rows.columns["sequence_ids"] == self.side)
        self.bounds = self.index.searchsorted(boundaries(self.rows.lengths))
        self.owners = np.arange(len(self.texts)).repeat(np.diff(self.bounds))

        self.starts, self.ends = self.rows.columns[OFFSETS].take(self.index, 0).T.copy()
        lines = join_lines([*chain.from_iterable(self.texts)] if self.is_split else self.texts)
        line = self.owners
        if self.is_split:
            line = boundaries(lengths_of(self.texts))[line] + self._word_ids
        self._codes = lines.codes
        self._bases = lines.bounds.take(line)
        self._fit()

    @property
    def _word_ids(self) -> Array:
        return self.rows.columns["word_ids"][self.index]

    def _fit(self) -> None:
        """Take spaces out of the tokens' spans, and put in the accents that were stripped.

        SentencePiece counts the space before a word as part of it, and may give its lone `▁` the
        span of the next character. That token gets an empty span.
        """
        starts = self.starts
        ends = self.ends
        bases = self._bases
        shared = where(ends[:-1] > starts[1:])
        shared = shared[bases[shared] == bases[shared + 1]]
        if len(shared):
            ids = self.rows.columns["input_ids"][self.index[shared]]
            decode = self.tokenizer.decode
            shared = shared[
                np.isin(ids, [each for each in {*ids.tolist()} if not decode([each]).strip()])
            ]
            ends[shared] = starts[shared]
        is_space, is_accent = (each.take(self._codes, mode="clip") for each in _classes())
        for edge, step, inside in ((starts, 1, 0), (ends, -1, -1)):
            at = where(is_space.take(bases + edge + inside))
            while len(at := at[starts[at] < ends[at]]):
                edge[at] += step
                at = at[is_space[bases[at] + edge[at] + inside]]
        at = where(is_accent.take(bases + ends))
        following = np.append(bases + starts, sys.maxsize)
        while len(at := at[bases[at] + ends[at] < following[at + 1]]):
            ends[at] += 1
            at = at[is_accent[bases[at] + ends[at]]]

    def cuts_token(self, text: int, at: int) -> bool:
        """Whether a position in the text with this index lies inside one of its tokens."""
        own = slice(*self.bounds[text : text + 2])
        before = self.starts[own].searchsorted(at)
        return bool(before and at < self.ends[own][before - 1])

    def words(self) -> tuple[Array, Array, Array]:
        """Each word's first token, and where the word starts and ends in its text or list of words.

        A word is the tokenizer's, but is also cut at each Han character. Unless the caller has
        split the text, it is cut at spaces and punctuation too, as BERT cuts it.
        """
        starts = self.starts
        ends = self.ends
        bases = self._bases
        codes, code_at = np.unique(self._codes, return_inverse=True)
        cuts = np.array([_cuts(chr(code), self.is_split) for code in codes.tolist()], bool)[code_at]
        at = (bases + starts)[1:]
        word_ids = self._word_ids
        was_empty = (starts == ends)[:-1]
        is_cut = cuts[at] | (cuts[at - 1] & ~was_empty)
        # The bytes of one character may be several tokens, which stay together.
        is_cut &= starts[1:] >= ends[:-1]
        is_cut |= (bases[1:] != bases[:-1]) | (word_ids[1:] != word_ids[:-1])
        firsts = where(np.append(True, is_cut)[: len(starts)])
        word_starts = starts[firsts]
        word_ends = np.maximum.reduceat(ends, firsts)
        real = word_starts < word_ends  # The others are nothing but space.
        if self.is_split:
            word_starts = word_ids[firsts]
            word_ends = word_ids[firsts] + 1
        return firsts[real], word_starts[real], word_ends[real]


@cache
def _classes() -> tuple[Array, Array]:
    """Whether each code point is a space, and whether a combining mark. No later one counts."""
    chars = [*map(chr, range(0x10000))]
    marks = [unicodedata.category(char) == "Mn" for char in chars]
    return np.array([*map(str.isspace, chars)]), np.array(marks)


@cache
def _cuts(char: str, is_split: bool) -> bool:
    is_mark = char.isspace() or char in string.punctuation or unicodedata.category(char)[0] == "P"
    return is_han(char) or (is_mark and not is_split)
