"""Whole texts as flat tokens with their offsets, from any fast tokenizer."""

import string
import sys
import unicodedata
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
from transformers import PreTrainedTokenizerBase

from extra_tokenizers.encoding.rows import OFFSETS
from extra_tokenizers.spans.scripts import count_unspaced
from extra_tokenizers.spans.tokenizing import encode_whole
from extra_tokenizers.utils.aliases import NamedColumn
from extra_tokenizers.utils.ragged import Array, boundaries, join_lines, lengths_of, where
from extra_tokenizers.validation.texts import check_column


class EncodedTexts:
    """Texts, or pairs, encoded without truncation. The spans are in the column with index `side`.

    The tokens of those texts lie end to end in the arrays below. For `["重庆 ok", "猫"]`:

        tokens          [CLS] 重 庆 ok [SEP] [CLS] 猫 [SEP]
        index                 1  2  3              6
        text_of_token         0  0  0              1
        starts                0  1  3              0
        bounds                0                    3  4
    """

    def __init__(
        self,
        tokenizer: PreTrainedTokenizerBase,
        columns: list[NamedColumn],
        side: int,
        options: dict[str, Any],
        first_row: int,
    ) -> None:
        self.tokenizer = tokenizer
        self.first_row = first_row
        self.side = side
        self.is_pair = len(columns) == 2
        self.is_split: bool = options.get("is_split_into_words", False)
        columns = [
            (name, check_column(column, sys.maxsize, name, first_row, self.is_split))
            for name, column in columns
        ]
        self.texts: list[Any] = columns[side][1]
        self.rows = encode_whole(tokenizer, columns, side, options, first_row)
        self.index = where(self.rows.columns["sequence_ids"] == side)
        self.bounds = self.index.searchsorted(boundaries(self.rows.lengths))
        self.text_of_token = np.arange(len(self.texts)).repeat(np.diff(self.bounds))
        self.starts, self.ends = self.rows.columns[OFFSETS].take(self.index, 0).T.copy()

        # Offsets count within a text, or within a word. Each of those is a line of `_codes`.
        if self.is_split:
            lines = join_lines(list(chain.from_iterable(self.texts)))
            line_of_token = boundaries(lengths_of(self.texts))[self.text_of_token] + self._word_ids
        else:
            lines = join_lines(self.texts)
            line_of_token = self.text_of_token
        self._codes = lines.codes
        self._line_starts = lines.bounds.take(line_of_token)

        self._empty_lone_markers()
        self._trim_spaces()
        self._take_in_accents()

    @property
    def _word_ids(self) -> Array:
        return self.rows.columns["word_ids"][self.index]

    def _empty_lone_markers(self) -> None:
        """SentencePiece may give its lone `▁` the span of the next character. Make that empty."""
        overlapping = where(self.ends[:-1] > self.starts[1:])
        line_starts = self._line_starts
        overlapping = overlapping[line_starts[overlapping] == line_starts[overlapping + 1]]
        if not len(overlapping):
            return
        ids = self.rows.columns["input_ids"][self.index[overlapping]]
        blank_ids = [index for index in set(ids.tolist()) if self._is_blank(index)]
        markers = overlapping[np.isin(ids, blank_ids)]
        self.ends[markers] = self.starts[markers]

    def _is_blank(self, token_id: int) -> bool:
        return not str(self.tokenizer.decode([token_id])).strip()

    def _trim_spaces(self) -> None:
        """Take spaces out of the tokens' spans. SentencePiece counts the one before a word."""
        is_space = _spaces().take(self._codes, mode="clip")
        self._move_past_spaces(is_space, self.starts, step=1, inside=0)
        self._move_past_spaces(is_space, self.ends, step=-1, inside=-1)

    def _move_past_spaces(self, is_space: Array, edges: Array, step: int, inside: int) -> None:
        """Move each edge inward while the character at `edge + inside` is a space."""
        tokens = where(is_space.take(self._line_starts + edges + inside))
        while len(tokens):
            tokens = tokens[self.starts[tokens] < self.ends[tokens]]
            edges[tokens] += step
            tokens = tokens[is_space[self._line_starts[tokens] + edges[tokens] + inside]]

    def _take_in_accents(self) -> None:
        """Extend each span over the combining accents after it, which the normalizer stripped."""
        is_accent = _accents().take(self._codes, mode="clip")
        line_starts = self._line_starts
        next_starts = np.append(line_starts + self.starts, sys.maxsize)[1:]
        tokens = where(is_accent.take(line_starts + self.ends))
        while len(tokens):
            tokens = tokens[line_starts[tokens] + self.ends[tokens] < next_starts[tokens]]
            self.ends[tokens] += 1
            tokens = tokens[is_accent[line_starts[tokens] + self.ends[tokens]]]

    def tokens_of(self, text: int) -> slice:
        """Where the tokens of the text with this index are, in `starts` and `ends`."""
        return slice(self.bounds[text], self.bounds[text + 1])

    def cuts_token(self, text: int, position: int) -> bool:
        """Whether a position in the text with this index lies inside one of its tokens."""
        tokens = self.tokens_of(text)
        count_before = self.starts[tokens].searchsorted(position)
        return bool(count_before and position < self.ends[tokens][count_before - 1])

    def words(self) -> tuple[Array, Array, Array]:
        """Each word's first token, and where the word starts and ends in its text or list of words.

        A word is the tokenizer's, but in a script without spaces each token starts one. Unless
        the caller has split the text, so do spaces and punctuation, as they do for BERT.
        """
        starts = self.starts
        ends = self.ends
        word_ids = self._word_ids
        distinct_codes, code_numbers = np.unique(self._codes, return_inverse=True)
        cuts = [_cuts(chr(code), self.is_split) for code in distinct_codes.tolist()]
        char_cuts = np.array(cuts, bool)[code_numbers]

        # For each token but the first, whether it starts a word.
        first_chars = (self._line_starts + starts)[1:]
        follows_empty = (starts == ends)[:-1]
        is_cut = char_cuts[first_chars] | (char_cuts[first_chars - 1] & ~follows_empty)
        is_cut &= starts[1:] >= ends[:-1]  # The bytes of one character stay together.
        is_cut |= self._line_starts[1:] != self._line_starts[:-1]
        is_cut |= word_ids[1:] != word_ids[:-1]

        firsts = where(np.append(True, is_cut)[: len(starts)])
        word_starts = starts[firsts]
        word_ends = np.maximum.reduceat(ends, firsts)
        is_real = word_starts < word_ends  # The others are nothing but space.
        if self.is_split:
            word_starts = word_ids[firsts]
            word_ends = word_starts + 1
        return firsts[is_real], word_starts[is_real], word_ends[is_real]


@cache
def _spaces() -> Array:
    """Whether each code point is white space. None above U+FFFF is, nor is U+FFFF itself."""
    return np.array([chr(code).isspace() for code in range(0x10000)])


@cache
def _accents() -> Array:
    """Whether each code point up to U+FFFF is a combining mark. Later ones count as none."""
    return np.array([unicodedata.category(chr(code)) == "Mn" for code in range(0x10000)])


@cache
def _cuts(char: str, is_split: bool) -> bool:
    is_mark = char.isspace() or char in string.punctuation or unicodedata.category(char)[0] == "P"
    return count_unspaced(char) > 0 or (is_mark and not is_split)
