"""One call: by the engine where it can answer, and by the stock tokenizer where it cannot."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from transformers import BatchEncoding

from extra_tokenizers import compat
from extra_tokenizers.encoding import exits
from extra_tokenizers.encoding.assembly import Rows
from extra_tokenizers.encoding.engine import Engine, blocks
from extra_tokenizers.encoding.request import Request, sets_backend_state, standard_outputs
from extra_tokenizers.encoding.tokens import Annotator
from extra_tokenizers.fields import TokenField
from extra_tokenizers.inputs import Batch

# The fixed cost of NumPy's calls is about that of plain Python on this many characters, where
# each text counts for some more. Below half of it, the backend is quicker than NumPy too.
SHORT, _CHARS_PER_TEXT = 400, 20


@dataclass(slots=True)
class Call:
    """`options` are the arguments of `_encode_plus`, and `stock` is transformers' own."""

    tokenizer: Any
    stock: Callable[..., BatchEncoding[Any]]
    get_engine: Callable[[int], Engine | None]
    """Takes the amount of text. It validates the engine, which is not free."""
    annotators: Mapping[str, Annotator]
    batch: Batch
    options: dict[str, Any]

    def encode(self) -> BatchEncoding[Any]:
        """What the ordinary call returns."""
        if not self.batch.firsts:
            return self._encode_nothing()
        sides, request = self.batch.sides(), Request.resolve(self.tokenizer, self.options)
        if not (sides and request):
            needs_engine = sets_backend_state(self.options)
            return self._fall_back(self.get_engine(self._size()) if needs_engine else None)
        size, data = self._size(), None
        if engine := self.get_engine(size):
            if size < SHORT and not self.options.get("return_length"):
                data = self._encode_short(engine, sides, request)
            if data is None and size >= SHORT // 2:
                data = self._encode_flat(engine, sides, request)
            if data is not None:
                encodings = partial(engine.snapshot.encodings, self.batch, request)
                return compat.LazyEncoding.of(data, encodings, len(sides))
        return self._fall_back(engine)

    def _size(self) -> int:
        firsts, seconds = self.batch.firsts, self.batch.seconds
        texts = [*firsts, *filter(None, seconds)] if seconds else firsts
        return sum(map(len, texts), _CHARS_PER_TEXT * len(texts))

    def columns(self, fields: Mapping[str, TokenField], packed: bool) -> pa.Table:
        """What `encode_columns` returns."""
        sides = self.batch.sides()
        assert sides
        engine, request = (
            self.get_engine(self._size()),
            Request.resolve(self.tokenizer, self.options),
        )
        if sides[0]:
            parts = [
                self._block(engine, [side[rows] for side in sides], request)
                for rows in blocks(sides)
            ]
        else:
            outputs = standard_outputs(self.tokenizer, self.options)
            parts = [
                exits.from_lists({n: [] for n in outputs}, {n: [] for n in fields}, exits.COMPACT)
            ]
        return pa.concat_tables(
            [exits.to_table(rows, self.annotators, fields, packed) for rows in parts]
        )

    def _block(
        self, engine: Engine | None, sides: list[list[str]], request: Request | None
    ) -> Rows:
        if engine and request and (rows := engine.encode(sides, request, exits.COMPACT)):
            compat.warn_if_too_long(self.tokenizer, max(rows.lengths.data), self.options)
            return rows
        encoded, extra = self._run_backend(
            engine, Batch(sides[0], sides[1] if sides[1:] else None, False)
        )
        return exits.from_lists(encoded.data, extra, exits.COMPACT)

    def _encode_short(
        self, engine: Engine, sides: list[list[str]], request: Request
    ) -> dict[str, Any] | None:
        if (rows := engine.encode_short(sides, request)) is None:
            return None
        longest = max([len(row["input_ids"]) for row in rows])
        if longest > self.tokenizer.model_max_length:
            compat.warn_if_too_long(self.tokenizer, longest, self.options)
        if (tensor_type := self.options.get("return_tensors")) is not None:
            if any(len(row["input_ids"]) < longest for row in rows):
                return None
            arrays = {name: np.array([row[name] for row in rows], np.int64) for name in rows[0]}
            for name, annotator in self.annotators.items():
                arrays[name] = annotator.table.take(arrays[name], axis=0)
            return exits.convert(arrays, tensor_type)
        cut = request.truncation and longest == request.truncation.max_length
        if self.batch.single and len(sides) == 1 and not (request.padding or cut):
            engine.remember(self.tokenizer, self.options, request)
        data: list[dict[str, Any]] = rows
        for name, annotator in self.annotators.items():
            for row in data:
                row[name] = exits.look_up(annotator, row[name])
        return (
            data[0]
            if self.batch.single
            else {name: [row[name] for row in data] for name in data[0]}
        )

    def _encode_flat(
        self, engine: Engine, sides: list[list[str]], request: Request
    ) -> dict[str, Any] | None:
        if (rows := engine.encode(sides, request, {})) is None:
            return None
        compat.warn_if_too_long(self.tokenizer, max(rows.lengths.data), self.options)
        if (tensor_type := self.options.get("return_tensors")) is not None:
            data, lengths = exits.to_arrays(rows, self.annotators), rows.lengths.astype(np.int64)
        else:
            data, lengths = exits.to_lists(rows, self.annotators), rows.lengths.tolist()
            data = {name: values[0] for name, values in data.items()} if self.batch.single else data
        if self.options.get("return_length"):  # It stands before the extra outputs.
            data = {name: data[name] for name in rows.standard} | {"length": lengths} | data
        return data if tensor_type is None else exits.convert(data, tensor_type)

    def _fall_back(self, engine: Engine | None) -> BatchEncoding[Any]:
        encoded, extra = self._run_backend(engine, self.batch)
        if extra and (tensor_type := self.options.get("return_tensors")) is not None:
            arrays = exits.to_arrays(exits.from_lists({}, extra, {}), self.annotators)
            encoded.update(exits.convert(arrays, tensor_type))
            return encoded
        unbatched = self.batch.single and not self.options.get("return_overflowing_tokens")
        for name, rows in extra.items():
            lists = [exits.look_up(self.annotators[name], numbers) for numbers in rows]
            encoded[name] = lists[0] if unbatched else lists
        return encoded

    def _run_backend(
        self, engine: Engine | None, batch: Batch
    ) -> tuple[BatchEncoding[Any], dict[str, list[list[int]]]]:
        """The stock tokenizer's result, and each extra output's row numbers."""
        tokenizer = self.tokenizer
        if engine:
            tokenizer = compat.with_backend(tokenizer, engine.snapshot.backend())
        try:
            encoded = self.stock(tokenizer, *batch.arguments(), **self.options)
        finally:
            if not engine:  # These would be saved and pickled with the tokenizer's backend.
                tokenizer.backend_tokenizer.no_truncation()
                tokenizer.backend_tokenizer.no_padding()
        encodings = encoded.encodings or []
        owners = encoded.data.get("overflow_to_sample_mapping", range(len(encodings)))
        return encoded, {
            name: annotator.annotate(batch.rows, encodings, owners)
            for name, annotator in self.annotators.items()
        }

    def _encode_nothing(self) -> BatchEncoding[Any]:
        """No rows, with the keys and the trailing dimensions that some rows would have."""
        blank = {"add_special_tokens": False, "is_split_into_words": False, "return_tensors": "np"}
        one_row = Batch([""], None, single=False)
        sample = replace(self, batch=one_row, options=self.options | blank)._fall_back(
            self.get_engine(0)
        )
        if (tensor_type := self.options.get("return_tensors")) is None:
            return BatchEncoding({key: [] for key in sample}, [])
        empty = {key: np.asarray(value[:0], np.int64) for key, value in sample.items()}
        if "offset_mapping" in empty:
            empty["offset_mapping"] = np.zeros((*empty["input_ids"].shape, 2), np.int64)
        return BatchEncoding(empty, [], tensor_type=tensor_type)
