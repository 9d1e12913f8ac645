"""The `Dataset` layer of the encoders: running one over a dataset, a stream or a list of rows."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from extra_tokenizers import dataset
from extra_tokenizers.base import outputs_of
from extra_tokenizers.encoding import outputs
from extra_tokenizers.encoding.outputs import OVERFLOW_MAPPING
from extra_tokenizers.encoding.rows import WORD_AND_SEQUENCE_IDS, Rows
from extra_tokenizers.spans.annotations import TOOL_COLUMNS
from extra_tokenizers.spans.notes import SENTENCES, Notes
from extra_tokenizers.spans.windows import Encoded, Windower
from extra_tokenizers.utils import raw_rows
from extra_tokenizers.utils.aliases import AnyDataset, Row, Split
from extra_tokenizers.utils.containers import to_arrow
from extra_tokenizers.utils.ragged import Array, spans, where

EncodeWindows: TypeAlias = Callable[[dict[str, Any], int], Encoded]
"""Takes a batch's columns by name, and the number of its first row."""

WINDOW_NUMBER = "window_number"
WINDOW_COUNT = "window_count"
"""Columns by which a decoder detects a missing window. 0.3.0 did not store them."""
PADDING_SIDE = "padding_side"
"""A column that is added only for a tokenizer that pads on the left, to read its logits by."""
# Counts travel as temporary columns, so that they pass through `map`'s processes and cache.
_NOTE_COLUMNS = {key: f"_note_{key}" for key in SENTENCES}
_BATCH_SIZE = 1000


class Columns(NamedTuple):
    """The names of the columns that an encoder reads."""

    required: list[str]
    optional: str | None = None
    """The entities, which some rows may lack. An annotation tool's columns are read with them."""

    @property
    def all(self) -> list[str]:
        return [*self.required, self.optional] if self.optional else self.required

    def read_from(self, data: Split) -> list[str]:
        """Return all these names, and those of any annotation tool's columns in this split."""
        if not self.optional:
            return self.all
        if isinstance(data, list):
            rows = [row for row in data if isinstance(row, Mapping)]
            present = [
                name for name in TOOL_COLUMNS if any(row.get(name) is not None for row in rows)
            ]
        else:  # A stream that does not list its columns passes them all anyway.
            column_names = getattr(data, "column_names", None) or ()
            present = [name for name in TOOL_COLUMNS if name in column_names]
        return [*self.all, *present]


def encode_all(
    data: Split | Mapping[str, Split],
    windower: Windower,
    encoder_for: Callable[[Split], EncodeWindows],
    columns: Columns,
    options: dict[str, Any],
) -> "AnyDataset | dict[str, AnyDataset]":
    """The windows of a dataset, each split or a list, in place of the columns that are read.

    `encoder_for` takes one split. `options` are `map`'s.
    """
    if "prefix" in options:
        raise TypeError(
            "prefix is an option of encode_dataset only: the decoders find the windows' columns by "
            "their plain names."
        )
    columns = columns._replace(required=[*columns.required, *windower.readings.values()])
    notes = Notes()

    def encode_split(split: Split, options: dict[str, Any], name: str) -> AnyDataset:
        raw_rows.check_not_one_row(split)
        removed = list(dict.fromkeys([*columns.all, *options["remove_columns"]]))
        encode = partial(_to_table, windower, encoder_for(split))
        options = options | {"remove_columns": removed}
        return _encode_split(split, encode, columns, options, notes, name)

    result = dataset.for_each_split(data, options, encode_split)
    notes.warn(stacklevel=3)
    return result


def _encode_split(
    data: Split,
    encode: dataset.EncodeColumns,
    columns: Columns,
    options: dict[str, Any],
    notes: Notes,
    split: str,
) -> AnyDataset:
    from datasets import Dataset, IterableDataset  # Slow to import, and needed only here.

    if isinstance(data, IterableDataset):
        return dataset.add_columns(data, _StreamEncoder(encode), columns.read_from(data), options)
    if isinstance(data, list):
        inspect.signature(Dataset.map).bind(None, **options)  # Refuses a misspelled option.
        result = Dataset(_encode_list(data, encode, columns, options["remove_columns"]))
    else:
        options = {"batch_size": _BATCH_SIZE} | options
        result = dataset.add_columns(data, encode, columns.read_from(data), options)
        if columns.optional:
            missing_count = sum(result.data.table[_NOTE_COLUMNS["no_entry"]].to_pylist())
            raw_rows.check_some_row_has(columns.optional, missing_count, len(data))
    is_kept = _are_kept(result.data.table)
    result = result.remove_columns(_count_notes(result.data.table, notes, split))
    return result if is_kept.all() else result.select(where(is_kept))


def _encode_list(
    rows: list[Row], encode: dataset.EncodeColumns, columns: Columns, removed: list[str]
) -> pa.Table:
    """The columns that are read do not go through Arrow, which would not name a bad row."""
    by_column = {
        name: raw_rows.column_of(rows, name, optional=name not in columns.required)
        for name in columns.read_from(rows)
    }
    added = []
    for start in range(0, len(rows) or 1, _BATCH_SIZE):
        batch = {name: values[start : start + _BATCH_SIZE] for name, values in by_column.items()}
        added.append(encode(batch, start))
    others = dict.fromkeys(name for row in rows for name in row if name not in removed)
    kept = pa.table({name: to_arrow(name, [row.get(name) for row in rows]) for name in others})
    return dataset.join(kept, pa.concat_tables(added), [])


def _to_table(
    windower: Windower, encode: EncodeWindows, batch: dict[str, Any], first_row: int
) -> pa.Table:
    """A batch's windows as Arrow columns. A text's notes are stored with its first window."""
    (lengths, columns, examples), labels, notes = encode(batch, first_row)
    assert examples is not None
    unasked = [name for name in WORD_AND_SEQUENCE_IDS if not windower.options.get(f"return_{name}")]
    columns = {name: column for name, column in columns.items() if name not in unasked}
    windows = Rows(lengths, columns, examples + first_row)
    table = outputs.to_table(windows, outputs_of(windower.tokenizer), windower.packed)

    window_counts = np.bincount(examples)
    window_numbers = spans(np.zeros_like(window_counts), window_counts)
    per_window = {**labels, WINDOW_NUMBER: window_numbers, WINDOW_COUNT: window_counts[examples]}
    for key, counts in notes.items():
        per_window[_NOTE_COLUMNS[key]] = counts[examples] * (window_numbers == 0)
    for name, values in per_window.items():
        table = table.append_column(name, pa.array(values, pa.int64()))
    if windower.tokenizer.padding_side == "left":
        table = table.append_column(PADDING_SIDE, pa.repeat("left", len(table)))
    return table


def _count_notes(table: pa.Table, notes: Notes, split: str = "") -> list[str]:
    """Add a table's counts to `notes`, and return the names of their columns."""
    names = {key: name for key, name in _NOTE_COLUMNS.items() if name in table.column_names}
    for key, name in names.items():
        counts = table[name].to_numpy()
        if counts.any():
            notes.add(
                {key: int(counts.sum())}, table[OVERFLOW_MAPPING][int((counts > 0).argmax())], split
            )
    return [*names.values()]


def _are_kept(table: pa.Table) -> Array:
    """Whether each window is that of a row which has not been rejected."""
    name = _NOTE_COLUMNS["rejected"]
    if name not in table.column_names:
        return np.ones(len(table), bool)
    examples = table[OVERFLOW_MAPPING].to_numpy()
    return ~np.isin(examples, examples[table[name].to_numpy() > 0])


class _StreamEncoder:
    """Encodes a stream, which has no total to report: it warns of the first batch with notes."""

    def __init__(self, encode: dataset.EncodeColumns) -> None:
        self._encode = encode
        self._warned = False

    def __call__(self, batch: dict[str, Any], first_row: int) -> pa.Table:
        table = self._encode(batch, first_row)
        notes = Notes()
        names = _count_notes(table, notes)
        self._warned = self._warned or notes.warn(stacklevel=2, scope=" so far")
        return table.filter(_are_kept(table)).drop_columns(names)
