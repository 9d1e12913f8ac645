"""Cutting encoded texts into overlapping windows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from extra_tokenizers import dataset
from extra_tokenizers.encoding import truncation
from extra_tokenizers.encoding.rows import Rows
from extra_tokenizers.spans.texts import Texts
from extra_tokenizers.utils.ragged import Array, boundaries, spans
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

    tokenizer: Any
    max_length: int
    stride: int
    packed: bool
    options: dict[str, Any]
    readings: dict[str, str]
    """The column that each option such as `pinyin` names."""
    version: str = __version__
    """Part of a dataset's fingerprint, so that an upgrade does not reuse cached windows."""

    @classmethod
    def take(
        cls, tokenizer: Any, max_length: int | None, stride: int | None, options: dict[str, Any]
    ) -> "Windower":
        """Take what is meant for the tokenizer out of `options`, and leave `map`'s."""
        if not getattr(tokenizer, "is_fast", False):
            raise TypeError(f"Spans need a fast tokenizer, not a {type(tokenizer).__name__}.")
        if max_length is None:
            max_length = min(tokenizer.model_max_length, LONGEST_DEFAULT)
        stride = max_length // 4 if stride is None else stride
        own = dataset.take_encoding_options(options)
        if own.keys() & {"truncation", "return_overflowing_tokens"}:
            raise TypeError("Long texts are always cut into windows. Set max_length and stride.")
        readings = dataset.take_reading_columns(tokenizer, options)
        return cls(tokenizer, max_length, stride, own.pop("packed", False), own, readings)

    def encode(self, batch: Any, names: list[str], first_row: int, is_split: bool = False) -> Texts:
        """The whole texts of the named columns."""
        options = self.options | {option: batch[name] for option, name in self.readings.items()}
        options["is_split_into_words"] = is_split
        options["return_word_ids"] = len(names) == 1 or options.get("return_word_ids", False)
        return Texts(self.tokenizer, [(name, batch[name]) for name in names], options, first_row)

    def cut(self, texts: Texts) -> tuple[Rows, Array, Array]:
        """The windows, and the first and the count of the text's tokens in each.

        A window is four spans of its row, which here has a question that is cut:

            row      [CLS] q q q q [SEP] a b c d e [SEP]
            window   [CLS] q q     [SEP]     c d   [SEP]
        """
        rows = texts.rows
        counts = np.diff(texts.bounds)
        question_tokens = np.zeros_like(counts)
        bounds = boundaries(rows.lengths)
        if texts.side:
            question = np.flatnonzero(rows.columns["sequence_ids"] == 0)
            edges = question.searchsorted(bounds)
            question_tokens = np.diff(edges)
        room = self.max_length - (rows.lengths - counts - question_tokens)
        least = int(room.min(initial=self.max_length))
        if not 0 <= self.stride < least - texts.side:
            raise ValueError(
                f"max_length={self.max_length} leaves room for {max(least - texts.side, 0)} tokens "
                f"of text, and stride={self.stride} must be from 0 to less than that."
            )
        if rows.lengths.max(initial=0) <= self.max_length:  # Each row is its own window.
            return rows._replace(examples=np.arange(len(counts))), np.zeros_like(counts), counts
        text_at = np.where(counts, np.append(texts.index, 0)[texts.bounds[:-1]], bounds[1:])
        question_end = text_at
        if texts.side:
            question_end = np.where(question_tokens, np.append(0, question + 1)[edges[1:]], text_at)
        # The question gives way before windows advance by less than a quarter of what they could.
        needed = np.minimum(counts, self.stride + np.maximum((room - self.stride) // 4, 1))
        lost = np.maximum(question_tokens - (room - needed), 0)
        limits = truncation.Truncation(self.max_length, self.stride, "longest_first", "right")
        owners, (firsts,), (kept,) = truncation.cut(
            [counts], rows.lengths - counts - lost, limits, True, texts.first_row
        )
        at = text_at[owners]
        starts = [bounds[owners], question_end[owners], at + firsts, at + counts[owners]]
        ends = [(question_end - lost)[owners], at, at + firsts + kept, bounds[owners + 1]]
        lengths = np.stack(ends, axis=1) - np.stack(starts, axis=1)
        index = spans(np.stack(starts, axis=1).ravel(), lengths.ravel())
        columns = {name: column.take(index, 0) for name, column in rows.columns.items()}
        return Rows(lengths.sum(axis=1), columns, owners), firsts, kept
