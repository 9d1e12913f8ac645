"""Labels for whole texts: encoding the texts or pairs, and turning logits into scores."""

import sys
import warnings
from collections.abc import Iterable, Iterator, Sized
from itertools import groupby
from typing import Literal, TypeAlias, TypedDict

import numpy as np

from extra_tokenizers.encoding.rows import Rows
from extra_tokenizers.runtime.interface import Runtime
from extra_tokenizers.spans.logits import softmax
from extra_tokenizers.spans.reading_rows import Columns
from extra_tokenizers.spans.tokenizing import encode_rows
from extra_tokenizers.spans.windows import Windower
from extra_tokenizers.utils.containers import as_list
from extra_tokenizers.utils.ragged import Array, where
from extra_tokenizers.validation.options import check_positive
from extra_tokenizers.validation.texts import check_column

TopK: TypeAlias = int | Literal["best"] | None


class Label(TypedDict):
    """A label and its score, as the text-classification pipeline gives them."""

    label: str
    score: float


class Encoder:
    """Makes one row of each text or pair, and keeps count of those that it has to cut."""

    def __init__(
        self, windower: Windower, text: str, text_pair: str, truncation: bool | str
    ) -> None:
        self._windower = windower
        self._text = text
        self._text_pair = text_pair
        self._truncation = truncation
        self._cut_rows: list[int] = []

    def split_by_kind(self, chunks: Iterable[Columns]) -> Iterator[Columns]:
        """Split the chunks so that each holds only pairs, or only single texts."""
        for chunk in chunks:
            start = 0
            for _, run in groupby(chunk[self._text_pair], _is_filled):
                end = start + len(list(run))
                yield {name: values[start:end] for name, values in chunk.items()}
                start = end

    def encode(self, chunk: Columns, first_row: int) -> Rows:
        """Encode a chunk from `split_by_kind`."""
        names = [self._text]
        if _is_filled(chunk[self._text_pair][0]):
            names.append(self._text_pair)
        is_split = as_list(chunk[self._text][0]) is not None
        columns = [
            (name, check_column(chunk[name], sys.maxsize, name, first_row, is_split))
            for name in names
        ]
        windower = self._windower
        options = windower.options | {"is_split_into_words": is_split}
        for option, name in windower.readings.items():
            # A single text among pairs has nothing in a column such as `pinyin_pair`'s.
            is_for_no_text = len(names) == 1 and option.endswith("_pair")
            if not is_for_no_text or any(map(_is_filled, chunk[name])):
                options[option] = chunk[name]

        rows = encode_rows(windower.tokenizer, columns, options, first_row)
        too_long = where(rows.lengths > windower.max_length)
        if len(too_long):
            self._cut_rows += (first_row + too_long).tolist()
            options |= {"truncation": self._truncation, "max_length": windower.max_length}
            rows = encode_rows(windower.tokenizer, columns, options, first_row)
        self._check_lengths(rows.lengths, first_row)
        return rows

    def _check_lengths(self, lengths: Array, first_row: int) -> None:
        """Refuse a row that is empty, or that truncation has left too long."""
        if lengths.min() == 0:
            raise ValueError(
                f"{self._text}, row {first_row + lengths.argmin()}: the text has no tokens, so "
                "the model has nothing to classify."
            )
        if lengths.max() > self._windower.max_length:
            raise ValueError(
                f"{self._text}, row {first_row + lengths.argmax()}: truncation="
                f"{self._truncation!r} leaves {lengths.max()} tokens, which is more than "
                f"max_length={self._windower.max_length}."
            )

    def warn_if_cut(self, stacklevel: int) -> None:
        """Give one warning for all the texts that were cut."""
        if self._cut_rows:
            warnings.warn(
                f"Texts that have more than {self._windower.max_length} tokens, and are cut to "
                f"that: {len(self._cut_rows):,}, the first in row {self._cut_rows[0]}.",
                stacklevel=stacklevel + 1,
            )


def _is_filled(value: object) -> bool:
    """Tell whether a cell has content. As in the pipeline, an empty second text makes no pair."""
    return len(value) > 0 if isinstance(value, Sized) else value is not None


class Decoder:
    """Turns a text's logits into labels, by the rules of the text-classification pipeline."""

    def __init__(self, runtime: Runtime, top_k: TopK) -> None:
        if top_k not in (None, "best"):
            check_positive("top_k", top_k)
        self._id2label = runtime.id2label
        self._problem_type = runtime.config.problem_type
        self._top_k = top_k

    def decode(self, logits: Array) -> Label | list[Label]:
        """Return the best label, or a list of the `top_k` best."""
        scores = self._scores(logits)
        ranking = np.argsort(-scores, kind="stable").tolist()
        if self._top_k == "best":
            return self._label(ranking[0], scores)
        return [self._label(label_id, scores) for label_id in ranking[: self._top_k]]

    def _label(self, label_id: int, scores: Array) -> Label:
        return Label(label=self._id2label[label_id], score=scores.item(label_id))

    def _scores(self, logits: Array) -> Array:
        if self._problem_type == "regression":
            return logits
        if self._problem_type == "multi_label_classification" or len(logits) == 1:
            # The sigmoid, in a form that does not overflow.
            sigmoid: Array = np.exp(-np.logaddexp(0, -logits.astype(float)))
            return sigmoid
        return softmax(logits)
