"""One call, from checked input to its result."""

from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from tokenizers import Encoding
from transformers import BatchEncoding
from transformers.tokenization_utils_tokenizers import PreTrainedTokenizerFast

from extra_tokenizers import compat
from extra_tokenizers.encoding import outputs, single, stock
from extra_tokenizers.encoding.engine import Engine, blocks
from extra_tokenizers.encoding.outputs import COMPACT, OVERFLOW_MAPPING
from extra_tokenizers.encoding.plan import EncodingPath, Plan
from extra_tokenizers.encoding.rows import OFFSETS, Rows
from extra_tokenizers.utils.batch import Batch
from extra_tokenizers.utils.collecting import without_gc
from extra_tokenizers.utils.tensor_types import to_tensors


class Call:
    """Encodes a batch by a plan. The result keeps it, to compute words and encodings later.

    Hold `lock` during `encode`, `to_table` and `to_rows`.
    """

    def __init__(
        self, engine: Engine, plan: Plan, batch: Batch, lock: AbstractContextManager[Any]
    ) -> None:
        self._engine = engine
        self._plan = plan
        self._batch = batch
        self._lock = lock
        self._positions: dict[str, list[list[int | None]]] = {}

    def encode(self, tokenizer: PreTrainedTokenizerFast) -> BatchEncoding[Any]:
        """What the ordinary call returns."""
        plan = self._plan.for_one_call() if self._plan.adds_rows else self._plan
        if plan.path is EncodingPath.PLAIN_PYTHON:
            return compat.LazyEncoding.of(self._by_plain_python(tokenizer, plan), self)
        if not self._batch.firsts:
            return self._encode_nothing(tokenizer)
        return without_gc(self._encode_many, tokenizer, plan)

    def _encode_many(self, tokenizer: PreTrainedTokenizerFast, plan: Plan) -> BatchEncoding[Any]:
        by_path = self._by_arrays if plan.path is EncodingPath.ARRAYS else self._by_stock
        return compat.LazyEncoding.of(by_path(tokenizer, plan), self)

    def to_table(self, tokenizer: PreTrainedTokenizerFast, packed: bool) -> pa.Table:
        """What `encode_columns` returns."""
        tables = []
        for part in blocks(self._batch):
            rows = self.to_rows(tokenizer, part)
            if rows.examples is not None:
                rows = rows._replace(examples=rows.examples + part.first_row)
            tables.append(outputs.to_table(rows, self._plan.extra, packed))
        return pa.concat_tables(tables)

    def to_rows(self, tokenizer: PreTrainedTokenizerFast, part: Batch | None = None) -> Rows:
        """The same as flat arrays, for the batch or a part of it."""
        plan = self._plan.for_one_call()
        rows = self._numbered_rows(tokenizer, part or self._batch, plan)
        for name, output in plan.extra.items():
            rows.columns[name] = output.stored(rows.columns[name])
        return rows

    # The three paths

    def _by_plain_python(self, tokenizer: PreTrainedTokenizerFast, plan: Plan) -> dict[str, Any]:
        row = single.encode(self._engine, self._batch, plan)
        compat.warn_if_too_long(tokenizer, len(row["input_ids"]), plan.options)
        if plan.tensor_type is not None:
            arrays = outputs.stack(_as_batch(row), plan.extra)
            return to_tensors(arrays, plan.tensor_type)
        for name, output in plan.extra.items():
            row[name] = output.listed(row[name])
        return row if self._batch.single else _as_batch(row)

    def _by_arrays(self, tokenizer: PreTrainedTokenizerFast, plan: Plan) -> dict[str, Any]:
        rows = self._engine.encode(self._batch, plan, {})
        longest = rows.lengths.item(rows.lengths.argmax())
        compat.warn_if_too_long(tokenizer, longest, plan.options)
        if plan.pre_split:
            self._words = Rows(rows.lengths, {"word_ids": rows.columns.pop("word_ids")})

        per_row = {}
        if plan.options.get("return_length"):
            per_row["length"] = rows.lengths
        if rows.examples is not None:
            per_row[OVERFLOW_MAPPING] = rows.examples

        data: dict[str, Any]
        if plan.tensor_type is None:
            data = outputs.to_lists(rows, plan.extra)
            if self._batch.single and not plan.overflow:
                data = {name: values[0] for name, values in data.items()}
            data |= {name: values.tolist() for name, values in per_row.items()}
        else:
            data = outputs.to_arrays(rows, plan.extra)
            for name, values in per_row.items():
                data[name] = values.astype(np.int64)
            data = to_tensors(data, plan.tensor_type)
        for name in plan.extra:  # The extra outputs stand last, as on the stock path.
            data[name] = data.pop(name)
        return data

    def _by_stock(self, tokenizer: PreTrainedTokenizerFast, plan: Plan) -> dict[str, Any]:
        encoded, extra = stock.encode(tokenizer, self._engine, self._batch, plan)
        self.encodings = encoded.encodings or []
        if extra is None:
            return encoded.data
        if plan.tensor_type is not None:
            return encoded.data | to_tensors(outputs.to_arrays(extra, plan.extra), plan.tensor_type)
        lists = outputs.to_lists(extra, plan.extra)
        if self._batch.single and not plan.overflow:
            lists = {name: rows[0] for name, rows in lists.items()}
        return encoded.data | lists

    def _numbered_rows(self, tokenizer: PreTrainedTokenizerFast, batch: Batch, plan: Plan) -> Rows:
        """Return compact rows, in which an extra output still has its numbers."""
        engine = self._engine
        dtypes = COMPACT | {name: output.number_dtype for name, output in plan.extra.items()}
        if not batch.firsts:
            names = list(plan.outputs)
            if plan.overflow:
                names.append(OVERFLOW_MAPPING)
            return outputs.from_lists({name: [] for name in names}, dtypes)
        if plan.path is EncodingPath.STOCK:
            encoded, extra = stock.encode(tokenizer, engine, batch, plan)
            positions = stock.word_and_sequence_ids(encoded, plan.outputs)
            rows = outputs.from_lists(encoded.data | positions, dtypes)
            rows.columns.update(extra.columns if extra else {})
            return rows
        rows = engine.encode(batch, plan, dtypes)
        compat.warn_if_too_long(tokenizer, int(rows.lengths.max()), plan.options)
        return rows

    def _encode_nothing(self, tokenizer: PreTrainedTokenizerFast) -> BatchEncoding[Any]:
        """No rows, with the keys and the trailing dimensions that an empty text's row has."""
        options = self._plan.options | {
            "add_special_tokens": False,
            "is_split_into_words": False,
            "return_tensors": "np",
        }
        plan = self._engine.plan(tokenizer, (options, tuple(self._plan.extra), 1, True))
        sample = Call(self._engine, plan, Batch([""], None, False), self._lock).encode(tokenizer)
        if self._plan.tensor_type is None:
            return BatchEncoding({key: [] for key in sample}, [])
        empty = {
            key: value[:0] if key in plan.extra else np.asarray(value[:0], np.int64)
            for key, value in sample.items()
        }
        if OFFSETS in empty:
            empty[OFFSETS] = np.zeros((*empty["input_ids"].shape, 2), np.int64)
        return BatchEncoding(empty, [], tensor_type=self._plan.tensor_type)

    # Computed when the result needs it

    @property
    def n_sequences(self) -> int:
        if self._plan.path is EncodingPath.STOCK:
            return int(self.encodings[0].n_sequences)
        return self._batch.side_count

    @cached_property
    def encodings(self) -> list[Encoding]:
        """The backend's `Encoding` of each row."""
        plan = self._plan
        settings = plan.split_special_tokens, plan.truncation, plan.padding
        with self._lock, self._engine.snapshot.as_it_was().configured(*settings) as backend:
            encodings: list[Encoding] = backend.encode_batch(
                self._batch.backend_input(),
                add_special_tokens=plan.add_special_tokens,
                is_pretokenized=plan.pre_split,
            )
        if plan.overflow:
            return [window for first in encodings for window in (first, *first.overflowing)]
        return encodings

    def tokens(self, row: int) -> list[str]:
        """A row's tokens. An added token is given as it was added, not as it was matched."""
        encoding = self.encodings[row]
        snapshot = self._engine.snapshot
        if snapshot.spells_unknown:
            return list(encoding.tokens)
        added = snapshot.added_tokens
        pairs = zip(encoding.ids, encoding.tokens, strict=True)
        return [str(added.get(index, token)) for index, token in pairs]

    def positions(self, name: str, row: int) -> list[int | None]:
        """A row's `word_ids` or `sequence_ids`."""
        plan = self._plan
        is_known = plan.has_positions or (plan.pre_split and name == "word_ids")
        if plan.path is EncodingPath.STOCK or not is_known:
            return getattr(self.encodings[row], name)  # type: ignore[no-any-return]
        if name not in self._positions:
            with self._lock:
                self._positions[name] = without_gc(self._find_positions, name)
        return self._positions[name][row].copy()

    def _find_positions(self, name: str) -> list[list[int | None]]:
        """This usually splits the texts again, so that calls which never need it do less work."""
        plan = self._plan.for_output(name)
        if plan.path is EncodingPath.PLAIN_PYTHON:
            return [single.encode(self._engine, self._batch, plan)[name]]
        if plan.pre_split and name == "word_ids":
            rows = self._words
        else:
            rows = self._engine.encode(self._batch, plan, {})
        return outputs.to_lists(rows, {})[name]


def _as_batch(row: dict[str, list[Any]]) -> dict[str, list[list[Any]]]:
    return {name: [values] for name, values in row.items()}
