"""Deciding what each field of one batch is, and padding it accordingly."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from extra_tokenizers.base import declared_fields
from extra_tokenizers.collators import arrays, fields
from extra_tokenizers.collators.layout import Layout
from extra_tokenizers.ragged import Array, as_rows, lengths_of


class Padder:
    """One batch. A `width` is that of the main ids, and None means no padding."""

    def __init__(
        self,
        tokenizer: Any,
        columns: dict[str, list[Any]],
        pad_values: Mapping[str, Any],
        per_token: Mapping[str, bool],
    ) -> None:
        self._tokenizer, self._given = tokenizer, columns
        self._columns = {name: [*map(arrays.plain, rows)] for name, rows in columns.items()}
        self.pad_values = fields.with_aliases(pad_values)
        self.per_token = fields.with_aliases(per_token)
        for name, rows in self._columns.items():
            if field := declared_fields().get(fields.kind(name) or ""):
                self._columns[name] = [field.unpack(name, row) for row in rows]
        main = tokenizer.model_input_names[0]
        self._layouts = {
            name: Layout.of(name, rows)
            for name, rows in self._columns.items()
            if name == main or (fields.kind(name) == "input_ids" and _is_numeric_sequences(rows))
        }
        self.main = self._layouts[main]

    def field(self, name: str, width: int | None) -> Any:
        """The field as an array, or as a list if it does not hold numbers."""
        rows, declared = self._columns[name], self.per_token.get(name)
        layout = self._layouts.get(fields.leader(name, self._columns, self.main.name) or "")
        if layout and declared is not False and not self._is_attention_pattern(name):
            if layout is not self.main and not declared:
                return self._in_step(name, layout, None if width is None else layout.lengths.max())
            declared = True
        if declared:
            return self._in_step(name, self.main, width)
        if not _is_numeric_sequences(rows):
            stacked = arrays.stack_scalars(name, rows)
            return self._given[name] if stacked is None else stacked
        if declared is None and self._looks_per_token(name):
            return self._in_step(name, self.main, width)
        own_width = None if width is None else max(map(len, rows))
        return self._pad(name, rows, own_width, per_token=False)

    def attention_mask(self, width: int | None) -> Array:
        """A mask for rows that came without one."""
        ones = [np.ones(length, np.int64) for length in self.main.lengths]
        return self.main.by_row(self._pad("attention_mask", ones, width, per_token=True))

    def numeric_sequences(self) -> dict[str, list[Any]]:
        """The fields that could be padded."""
        return {name: rows for name, rows in self._columns.items() if _is_numeric_sequences(rows)}

    def _is_attention_pattern(self, name: str) -> bool:
        """A mask with more dimensions than its ids is stacked as it is, as transformers does."""
        depth = getattr(self._columns[name][0], "ndim", 1)
        return name == "attention_mask" and depth > (2 if self.main.choices else 1)

    def _looks_per_token(self, name: str) -> bool:
        if self._is_attention_pattern(name):
            return False
        try:
            sequences = self.main.sequences(name, self._columns[name])
        except ValueError:
            return False
        if len(set(self.main.lengths.tolist())) > 1 or self.main.choices:
            return True
        # Equal lengths could be chance, so go by what such a field usually is.
        if name == "label":
            return False
        if not fields.is_label(name):
            return True
        values = self._concatenate(name, sequences, fields.IGNORE)
        return values.ndim > 1 or values.dtype.kind == "i"

    def _in_step(self, name: str, layout: Layout, width: int | None) -> Array:
        sequences = layout.sequences(name, self._columns[name])
        return layout.by_row(self._pad(name, sequences, width, per_token=True))

    def _pad(self, name: str, rows: list[Any], width: int | None, *, per_token: bool) -> Array:
        fill = self.pad_values.get(name)
        if fill is None:
            fill = fields.default_fill(name, self._tokenizer, per_token=per_token)
        values, lengths = self._concatenate(name, rows, fill), lengths_of(rows)
        if fields.kind(name) == "word_ids" and values.dtype.kind == "f":
            # A dataset in NumPy or torch format has turned each None into NaN.
            values = np.nan_to_num(values, nan=fill).astype(np.int64)
        if width is None:
            return as_rows(values, lengths)
        return arrays.pad(values, lengths, width, fill, self._tokenizer.padding_side)

    def _concatenate(self, name: str, rows: list[Any], fill: Any) -> Array:
        shape = fields.ENTRY_SHAPES.get(fields.kind(name) or "")
        try:
            values = arrays.concatenate(rows, fill)
        except ValueError:
            values = None
        if values is not None and shape and not values.size:
            return values.reshape(0, *shape)
        if values is None or (shape and values.shape[1:] != shape):
            raise ValueError(f"Cannot pad {name!r}: {arrays.describe_odd_entry(rows, shape)}.")
        return values


def _is_numeric_sequences(rows: list[Any]) -> bool:
    return all(map(arrays.is_sequence, rows)) and arrays.is_numeric(rows)
