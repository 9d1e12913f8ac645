"""Running a model over many texts: reading a few at a time, and batching them by length."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from typing import Any, TypeAlias, TypeVar

import numpy as np
from transformers.utils import logging

from extra_tokenizers.base import outputs_of
from extra_tokenizers.collators.names import pad_id
from extra_tokenizers.encoding.overrides import option_names
from extra_tokenizers.encoding.rows import Rows
from extra_tokenizers.runtime.interface import Runtime
from extra_tokenizers.spans.reading_rows import Columns
from extra_tokenizers.spans.windows import Windower
from extra_tokenizers.utils import ragged
from extra_tokenizers.utils.ragged import Array, boundaries, where
from extra_tokenizers.validation.options import check_positive

Result = TypeVar("Result")
ReadOutputs: TypeAlias = Callable[[Runtime, object, list[int]], list[Array]]
"""Takes a runtime, its result for a batch and the rows' lengths. Gives an array for each row."""

_SORTED_BATCHES = 32
"""Texts are read for this many batches at a time, and then sorted by length."""
# The bar appears only on a terminal, and only once the job has taken a while.
_BAR = {"desc": "Predicting", "unit": "text", "unit_scale": True, "leave": False}
_BAR |= {"disable": None, "delay": 0.5}


class Runner:
    """A model, with the tokenizer and the options of one call."""

    def __init__(self, runtime: Runtime, windower: Windower, batch_size: int) -> None:
        self._runtime = runtime
        self._batch_size = check_positive("batch_size", batch_size)
        self.chunk_size = batch_size * _SORTED_BATCHES
        """How many texts to read at a time."""
        self.windower = windower
        self._extra = outputs_of(windower.tokenizer)
        self._input_names = runtime.accepted_inputs(
            [*windower.tokenizer.model_input_names, "attention_mask", "token_type_ids"]
        )
        self._check_columns_reach_the_model()

    def _check_columns_reach_the_model(self) -> None:
        """Refuse an option that names a column of values which the model would never get."""
        taken = {name: self._extra[name] for name in self._extra if name in self._input_names}
        unused = self.windower.readings.keys() - option_names(taken)
        if unused:
            raise TypeError(
                f"{min(unused)}= would have no effect: this model takes only "
                f"{sorted(self._input_names)}."
            )

    def run(
        self,
        chunks: Iterable[Columns],
        total: int | None,
        encode: Callable[[Columns, int], Rows],
        read: ReadOutputs,
        decode: Callable[[Columns, Rows, list[Array]], list[Result]],
    ) -> list[Result]:
        """Encode, run and decode each chunk of texts, and return a result for each text.

        `encode` is given the number of the chunk's first text, and may make several rows of a
        text. `total` is the number of texts, for the progress bar.
        """
        results: list[Result] = []
        with self._runtime.predicting(), ExitStack() as stack:
            bar = None
            for chunk in chunks:
                text_count = len(next(iter(chunk.values())))
                rows = encode(chunk, len(results))
                batches = self._batches(rows.lengths)
                if bar is None and len(batches) > 1:
                    bar = stack.enter_context(logging.tqdm(total=total, **_BAR))
                outputs: dict[int, Array] = {}
                for numbers in batches:
                    result = self._runtime.run(self._inputs(rows, numbers))
                    by_row = read(self._runtime, result, rows.lengths[numbers].tolist())
                    outputs.update(zip(numbers.tolist(), by_row, strict=True))
                    if bar is not None:
                        bar.update(text_count * len(numbers) / len(rows.lengths))
                results += decode(chunk, rows, [outputs[number] for number in sorted(outputs)])
        return results

    def _batches(self, lengths: Array) -> list[Array]:
        """Batch the rows by length. If padding may change an answer, a batch has only one length.

        With lengths of `[5, 3, 5, 4]` and a batch size of 2, the batches are `[1, 3]` and `[0, 2]`.
        Without padding they are `[1]`, `[3]` and `[0, 2]`.
        """
        order = lengths.argsort(kind="stable")
        groups = [order]
        if not self._runtime.ignores_padding():
            groups = np.split(order, where(np.diff(lengths[order]) > 0) + 1)
        size = self._batch_size
        return [
            group[start : start + size] for group in groups for start in range(0, len(group), size)
        ]

    def _inputs(self, rows: Rows, numbers: Array) -> dict[str, Array]:
        """Pad the rows that have these numbers into one batch."""
        lengths = rows.lengths[numbers]
        width = int(lengths.max(initial=1))
        tokens = ragged.spans(boundaries(rows.lengths)[numbers], lengths)
        inputs = {}
        for name in self._input_names:
            fill: Any = 0
            if name == "attention_mask":
                values = np.ones(len(tokens), np.int64)
            elif name not in rows.columns:
                continue
            elif name in self._extra:
                values = rows.columns[name][tokens].astype(self._extra[name].tensor_dtype)
                fill = self._extra[name].padding
            else:
                values = rows.columns[name][tokens].astype(np.int64)
            if name == "input_ids":
                fill = pad_id(self.windower.tokenizer)
            # Always on the right: padding on the left would shift a model's absolute positions.
            inputs[name] = ragged.pad(values, lengths, width, fill, "right")
        return inputs
