"""One call, from checked input to its result."""

import gc
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from transformers import BatchEncoding

from extra_tokenizers import compat
from extra_tokenizers.encoding import outputs, single, stock
from extra_tokenizers.encoding.engine import Engine, blocks
from extra_tokenizers.encoding.outputs import COMPACT, OVERFLOW_MAPPING
from extra_tokenizers.encoding.plan import Plan
from extra_tokenizers.encoding.rows import OFFSETS, WORD_AND_SEQUENCE_IDS, Rows, Template
from extra_tokenizers.utils.tensor_types import to_tensors
from extra_tokenizers.validation.texts import Batch

T = TypeVar("T")


class Call:
    """Encodes a batch by a plan. The result keeps it, to compute words and encodings later.

    Hold `lock` during `encode`, `to_table` and `to_rows`.
    """

    def __init__(self, engine: Engine, plan: Plan, batch: Batch, lock: Any) -> None:
        self._engine = engine
        self._plan = plan
        self._batch = batch
        self._lock = lock
        self._places: dict[str, list[list[int | None]]] = {}

    def encode(self, tokenizer: Any) -> BatchEncoding[Any]:
        """What the ordinary call returns."""
        if self._plan.is_single(self._batch):
            return compat.LazyEncoding.of(self._by_single(tokenizer), self)
        if not self._batch.firsts:
            return self._encode_nothing(tokenizer)
        return _without_gc(Call._encode_many, self, tokenizer)

    def _encode_many(self, tokenizer: Any) -> BatchEncoding[Any]:
        data = self._by_arrays(tokenizer) if self._plan.template else self._by_stock(tokenizer)
        return compat.LazyEncoding.of(data, self)

    def to_table(self, tokenizer: Any, packed: bool) -> pa.Table:
        """What `encode_columns` returns."""
        tables = []
        for part in blocks(self._batch):
            rows = self.to_rows(tokenizer, part)
            if rows.owners is not None:
                rows = rows._replace(owners=rows.owners + part.first_row)
            tables.append(outputs.to_table(rows, packed))
        return pa.concat_tables(tables)

    def to_rows(self, tokenizer: Any, part: Batch | None = None) -> Rows:
        """The same as flat arrays, for the batch or a part of it."""
        rows = self._numbered_rows(tokenizer, part or self._batch)
        for name, annotator in self._engine.annotators.items():
            rows.columns[name] = annotator.compact_table.take(rows.columns[name], axis=0)
        return rows

    # The three paths

    def _by_single(self, tokenizer: Any) -> dict[str, Any]:
        engine = self._engine
        plan = self._plan
        row = single.encode(engine, self._batch, plan)
        compat.warn_if_too_long(tokenizer, len(row["input_ids"]), plan.options)
        if plan.tensor_type is not None:
            lists = {name: [values] for name, values in row.items()}
            return to_tensors(outputs.stack(lists, engine.annotators), plan.tensor_type)
        for name, annotator in engine.annotators.items():
            row[name] = outputs.look_up(annotator, row[name])
        return row if self._batch.single else {name: [values] for name, values in row.items()}

    def _by_arrays(self, tokenizer: Any) -> dict[str, Any]:
        plan = self._plan
        annotators = self._engine.annotators
        rows = self._engine.encode(self._batch, plan, {})
        compat.warn_if_too_long(tokenizer, rows.lengths.item(rows.lengths.argmax()), plan.options)
        if plan.pre_split:
            self._words = Rows(rows.lengths, {"word_ids": rows.columns.pop("word_ids")})
        as_lists = plan.tensor_type is None
        data = (outputs.to_lists if as_lists else outputs.to_arrays)(rows, annotators)
        if as_lists and self._batch.single and not plan.overflow:
            data = {name: values[0] for name, values in data.items()}
        lengths = rows.lengths if plan.options.get("return_length") else None
        for name, values in (("length", lengths), (OVERFLOW_MAPPING, rows.owners)):
            if values is not None:
                data[name] = values.tolist() if as_lists else values.astype(np.int64)
                data |= {name: data.pop(name) for name in annotators}  # They stand last.
        return data if as_lists else to_tensors(data, plan.tensor_type)

    def _by_stock(self, tokenizer: Any) -> dict[str, Any]:
        plan = self._plan
        annotators = self._engine.annotators
        encoded, extra = stock.encode(tokenizer, self._engine, self._batch, plan)
        self.encodings = encoded.encodings or []
        if extra and plan.tensor_type is not None:
            return encoded.data | to_tensors(outputs.stack(extra, annotators), plan.tensor_type)
        for name, rows in extra.items():
            lists = [outputs.look_up(annotators[name], numbers) for numbers in rows]
            encoded[name] = lists[0] if self._batch.single and not plan.overflow else lists
        return encoded.data

    def _numbered_rows(self, tokenizer: Any, batch: Batch) -> Rows:
        engine = self._engine
        plan = self._plan
        dtypes = COMPACT | dict.fromkeys(engine.annotators, np.uint16)
        if not batch.firsts:
            names = [*plan.outputs, *[OVERFLOW_MAPPING] * plan.overflow]
            return outputs.from_lists({name: [] for name in names}, dtypes)
        if plan.template:
            rows = engine.encode(batch, plan, dtypes)
            compat.warn_if_too_long(tokenizer, int(rows.lengths.max()), plan.options)
            return rows
        encoded, extra = stock.encode(tokenizer, engine, batch, plan)
        return outputs.from_lists(encoded.data | places(encoded, plan.outputs) | extra, dtypes)

    def _encode_nothing(self, tokenizer: Any) -> BatchEncoding[Any]:
        """No rows, with the keys and the trailing dimensions that some rows would have."""
        blank = {"add_special_tokens": False, "is_split_into_words": False, "return_tensors": "np"}
        plan = self._engine.plan(tokenizer, self._plan.options | blank, 1)
        batch = Batch([""], None, False)
        sample = Call(self._engine, plan, batch, self._lock).encode(tokenizer)
        if self._plan.tensor_type is None:
            return BatchEncoding({key: [] for key in sample}, [])
        empty = {key: np.asarray(value[:0], np.int64) for key, value in sample.items()}
        if OFFSETS in empty:
            empty[OFFSETS] = np.zeros((*empty["input_ids"].shape, 2), np.int64)
        return BatchEncoding(empty, [], tensor_type=self._plan.tensor_type)

    # Computed when the result needs it

    @property
    def n_sequences(self) -> int:
        return self._batch.side_count if self._plan.template else self.encodings[0].n_sequences

    @cached_property
    def encodings(self) -> list[Any]:
        """The backend's `Encoding` of each row."""
        plan = self._plan
        settings = plan.split_special_tokens, plan.truncation, plan.padding
        with self._lock, self._engine.snapshot.configured(*settings) as backend:
            found: list[Any] = backend.encode_batch(
                self._batch.backend_input(),
                add_special_tokens=plan.add_special_tokens,
                is_pretokenized=plan.pre_split,
            )
        if plan.overflow:
            return [window for first in found for window in (first, *first.overflowing)]
        return found

    def tokens(self, row: int) -> list[str]:
        """A row's tokens. An added token is given as it was added, not as it was matched."""
        encoding = self.encodings[row]
        added = self._engine.snapshot.added_tokens
        return [str(added.get(*each)) for each in zip(encoding.ids, encoding.tokens, strict=True)]

    def places(self, name: str, row: int) -> list[int | None]:
        """A row's `word_ids` or `sequence_ids`."""
        plan = self._plan
        if plan.is_single(self._batch) or not (plan.template and plan.has_positions):
            return getattr(self.encodings[row], name)  # type: ignore[no-any-return]
        if name not in self._places:
            with self._lock:
                self._places[name] = _without_gc(Call._find_places, self, name)
        return self._places[name][row].copy()

    def _find_places(self, name: str) -> list[list[int | None]]:
        """This usually splits the texts again, so that calls which never need it do less work."""
        if self._plan.pre_split and name == "word_ids":
            return outputs.to_lists(self._words, {})[name]  # type: ignore[no-any-return]
        assert self._plan.template
        template = Template(self._plan.template.slots, [name], self._plan.padding)
        plan = replace(self._plan, outputs=[name], template=template)
        return outputs.to_lists(self._engine.encode(self._batch, plan, {}), {})[name]  # type: ignore[no-any-return]


def _without_gc(method: Callable[[Call, Any], T], call: Call, argument: Any) -> T:
    """Run a method with garbage collection paused. Hold the lock, for which a fork waits.

    A list for every token sets off one full collection after another, though the result has no
    cycles. With torch imported, those take longer than the tokenizing.
    """
    pause = gc.isenabled()
    try:
        if pause:
            gc.disable()
        return method(call, argument)
    finally:
        if pause:
            gc.enable()


def places(encoded: BatchEncoding[Any], wanted: list[str]) -> dict[str, Any]:
    """Those of `word_ids` and `sequence_ids` that are wanted, from a stock result."""
    encodings = encoded.encodings or []
    return {
        name: [getattr(each, name) for each in encodings]
        for name in WORD_AND_SEQUENCE_IDS
        if name in wanted
    }
