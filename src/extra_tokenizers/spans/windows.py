"""Cutting encoded texts into overlapping windows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from transformers import PreTrainedTokenizerBase

from extra_tokenizers import dataset
from extra_tokenizers.encoding import truncation
from extra_tokenizers.encoding.rows import Rows
from extra_tokenizers.spans.texts import EncodedTexts
from extra_tokenizers.utils.ragged import Array, boundaries, spans, where
from extra_tokenizers.version import __version__

LONGEST_DEFAULT = 512


class Encoded(NamedTuple):
    """A batch of texts as windows."""

    windows: Rows
    labels: Mapping[str, Array]
    """Columns with one number for each window."""
    notes: Mapping[str, Array]
    """By a key of `notes.SENTENCES`, a count for each text."""


@dataclass(frozen=True)
class Windower:
    """A tokenizer with its options for windows."""

    tokenizer: PreTrainedTokenizerBase
    max_length: int
    stride: int
    packed: bool
    options: dict[str, Any]
    readings: dict[str, str]
    """The column that each output's option, such as `pinyin` or `pos_ids`, names."""
    version: str = __version__
    """Part of a dataset's fingerprint, so that an upgrade does not reuse cached windows."""

    @classmethod
    def pop_from_options(
        cls,
        tokenizer: PreTrainedTokenizerBase,
        max_length: int | None,
        stride: int | None,
        options: dict[str, Any],
    ) -> "Windower":
        """Take what is meant for the tokenizer out of `options`, and leave `map`'s."""
        if not getattr(tokenizer, "is_fast", False):
            raise TypeError(f"This needs a fast tokenizer, not a {type(tokenizer).__name__}.")
        if max_length is None:
            max_length = min(tokenizer.model_max_length, LONGEST_DEFAULT)
        if stride is None:
            stride = max_length // 4
        encoding = dataset.pop_encoding_options(tokenizer, options)
        if encoding.keys() & {"truncation", "return_overflowing_tokens"}:
            raise TypeError("Long texts are always cut into windows. Set max_length and stride.")
        packed = encoding.pop("packed", False)
        readings = dataset.pop_reading_columns(tokenizer, options)
        return cls(tokenizer, max_length, stride, packed, encoding, readings)

    def encode(
        self,
        batch: Mapping[str, Any],
        names: list[str],
        side: int,
        first_row: int,
        is_split: bool = False,
    ) -> EncodedTexts:
        """The whole texts of the named columns. The spans are in the one with index `side`."""
        options = self.options | {option: batch[name] for option, name in self.readings.items()}
        options["is_split_into_words"] = is_split
        if len(names) == 1:  # Entities go by words.
            options["return_word_ids"] = True
        columns = [(name, batch[name]) for name in names]
        return EncodedTexts(self.tokenizer, columns, side, options, first_row)

    def cut(self, texts: EncodedTexts) -> tuple[Rows, Array, Array]:
        """The windows, and the first and the count of the text's tokens in each.

        A window is three spans of its row: all before the text, part of the text, all after it.

            row      [CLS] q q [SEP] a b c d e [SEP]
            window   [CLS] q q [SEP]     c d   [SEP]
        """
        rows = texts.rows
        counts = np.diff(texts.bounds)
        is_question = rows.columns["sequence_ids"] == 1 - texts.side
        question_counts = np.diff(where(is_question).searchsorted(boundaries(rows.lengths)))
        room = self.max_length - (rows.lengths - counts - question_counts)
        self._check_stride(room, texts.is_pair)
        if rows.lengths.max(initial=0) <= self.max_length:  # Each row is its own window.
            return rows._replace(examples=np.arange(len(counts))), np.zeros_like(counts), counts
        if texts.is_pair:
            rows = _cut_questions(
                rows, is_question, question_counts, self._most_asked(room, counts)
            )

        limits = truncation.Truncation(self.max_length, self.stride, "longest_first", "right")
        examples, (firsts,), (kept,) = truncation.cut(
            [counts], rows.lengths - counts, limits, True, texts.first_row
        )
        bounds = boundaries(rows.lengths)
        text_tokens = where(rows.columns["sequence_ids"] == texts.side)
        first_tokens = np.append(text_tokens, 0)[texts.bounds[:-1]]
        text_starts = np.where(counts, first_tokens, bounds[1:])[examples]
        starts = [bounds[examples], text_starts + firsts, text_starts + counts[examples]]
        ends = [text_starts, text_starts + firsts + kept, bounds[examples + 1]]
        lengths = np.stack(ends, axis=1) - np.stack(starts, axis=1)
        index = spans(np.stack(starts, axis=1).ravel(), lengths.ravel())
        columns = {name: column.take(index, 0) for name, column in rows.columns.items()}
        return Rows(lengths.sum(axis=1), columns, examples), firsts, kept

    def _check_stride(self, room: Array, is_pair: bool) -> None:
        """`room` is what each row's special tokens leave. A question needs at least one token."""
        text_room = int(room.min(initial=self.max_length)) - is_pair
        if not 0 <= self.stride < text_room:
            raise ValueError(
                f"max_length={self.max_length} leaves room for {max(text_room, 0)} tokens "
                f"of text, and stride={self.stride} must be from 0 to less than that."
            )

    def _most_asked(self, room: Array, context_counts: Array) -> Array:
        """How many tokens each question may keep.

        It gives way before the windows would advance by less than a quarter of what they could.
        """
        least_step = np.maximum((room - self.stride) // 4, 1)
        return room - np.minimum(context_counts, self.stride + least_step)  # type: ignore[no-any-return]


def _cut_questions(rows: Rows, is_question: Array, counts: Array, most: Array) -> Rows:
    """The rows, with no more than the first `most` tokens of each question."""
    dropped_counts = np.maximum(counts - most, 0)
    if not dropped_counts.any():
        return rows
    question_ends = boundaries(counts)[1:]
    dropped = where(is_question)[spans(question_ends - dropped_counts, dropped_counts)]
    columns = {name: np.delete(column, dropped, axis=0) for name, column in rows.columns.items()}
    return Rows(rows.lengths - dropped_counts, columns)
