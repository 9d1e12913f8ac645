"""`tokenizer.pad` for a tokenizer with extra outputs."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from transformers import BatchEncoding
from transformers.utils.generic import is_torch_tensor, to_py_obj

from extra_tokenizers.encoding.prepared_output import PreparedOutput
from extra_tokenizers.utils import ragged
from extra_tokenizers.utils.containers import as_columns
from extra_tokenizers.utils.packing import IF_PACKED, unpack
from extra_tokenizers.utils.ragged import Array
from extra_tokenizers.utils.tensor_types import to_tensors


def pad(
    inputs: Any,
    extra: Mapping[str, PreparedOutput],
    stock_pad: Callable[[Any], BatchEncoding[Any]],
    side: str,
) -> BatchEncoding[Any]:
    """Let transformers pad its own outputs, then pad the extra ones to the same lengths."""
    inputs = as_columns(inputs)
    if isinstance(inputs, list | tuple) and inputs and isinstance(inputs[0], Mapping):
        inputs = {name: [row[name] for row in inputs] for name in inputs[0]}
    extra_names = [name for name in extra if name in inputs]
    if not extra_names or "input_ids" not in inputs or len(inputs["input_ids"]) == 0:
        return stock_pad(inputs)
    is_one_row = np.ndim(inputs["input_ids"][0]) == 0

    def as_batch(value: Any) -> Any:
        return [value] if is_one_row else value

    lengths = ragged.lengths_of(as_batch(inputs["input_ids"]))
    stock_names = [name for name in inputs if name not in extra_names]
    padded = stock_pad({name: _listed(inputs[name]) for name in stock_names})
    widths = ragged.lengths_of(as_batch(padded["input_ids"]))
    for name in extra_names:
        entries = _entries(name, extra[name], as_batch(inputs[name]), lengths)
        rows = _pad_to_widths(entries, lengths, widths, extra[name].padding, side)
        value = _in_kind_of(padded["input_ids"], name, rows)
        padded[name] = value[0] if is_one_row else value
    return BatchEncoding({name: padded[name] for name in (*inputs, *padded)})


def _listed(value: Any) -> Any:
    """An array of ragged rows as a list. transformers would take it for one row, and not pad."""
    if isinstance(value, np.ndarray) and value.dtype == object:
        return list(value)
    return value


def _entries(name: str, output: PreparedOutput, rows: Sequence[Any], lengths: Array) -> Array:
    """All the rows' entries end to end, whether they are nested, flat or packed."""
    if len(rows) != len(lengths):
        raise ValueError(f"{name} has {len(rows)} rows, but input_ids has {len(lengths)}.")
    entries = []
    for row, length in zip(rows, lengths.tolist(), strict=True):
        row = unpack(name, row)
        if not isinstance(row, np.ndarray) or row.dtype == object:
            row = np.asarray(to_py_obj(row.tolist() if hasattr(row, "tolist") else row))
        shape = (length, *output.shape)
        is_empty = row.size == 0 and length == 0
        if not is_empty and output.fold(row, length).shape != shape:
            advice = f" {IF_PACKED}" if row.ndim == 1 and output.is_packable else ""
            raise ValueError(
                f"{name} has the shape {list(row.shape)}, but {length} input_ids need "
                f"{list(shape)}.{advice}"
            )
        entries.append(row.reshape(shape).astype(output.tensor_dtype))
    return np.concatenate(entries)


def _pad_to_widths(entries: Array, lengths: Array, widths: Array, fill: Array, side: str) -> Array:
    """The rows stacked, or as an array of arrays if transformers has left them uneven."""
    widest = widths.max()
    padded = ragged.pad(entries, lengths, widest, fill, side)
    if (widths == widest).all():
        return padded
    return ragged.as_rows(padded[ragged.real_places(widths, widest, side)], widths)


def _in_kind_of(ids: Any, name: str, rows: Array) -> Any:
    """The rows as lists, or as the kind of tensor that the ids are."""
    if isinstance(ids, list | tuple):
        return [row.tolist() for row in rows]
    if isinstance(ids, np.ndarray):
        return rows
    return to_tensors({name: rows}, "pt" if is_torch_tensor(ids) else "mlx")[name]
