"""`tokenizer.pad` for a tokenizer with extra outputs."""

from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any

import numpy as np
from transformers import BatchEncoding
from transformers.utils.generic import is_torch_tensor, to_py_obj

from extra_tokenizers.fields import IF_PACKED, TokenField
from extra_tokenizers.utils import ragged
from extra_tokenizers.utils.containers import as_columns
from extra_tokenizers.utils.ragged import Array
from extra_tokenizers.utils.tensor_types import to_tensors


def pad(
    inputs: Any,
    fields: Mapping[str, TokenField],
    stock_pad: Callable[[Any], BatchEncoding[Any]],
    side: str,
) -> BatchEncoding[Any]:
    """Let transformers pad its own outputs, then pad the declared fields to the same lengths."""
    inputs = as_columns(inputs)
    if isinstance(inputs, list | tuple) and inputs and isinstance(inputs[0], Mapping):
        inputs = {name: [row[name] for row in inputs] for name in inputs[0]}
    extra = [name for name in fields if name in inputs]
    if not extra or "input_ids" not in inputs or len(inputs["input_ids"]) == 0:
        return stock_pad(inputs)
    single = np.ndim(inputs["input_ids"][0]) == 0

    def rows(value: Any) -> Any:
        return [value] if single else value

    lengths = ragged.lengths_of(rows(inputs["input_ids"]))
    padded = stock_pad({name: _listed(each) for name, each in inputs.items() if name not in extra})
    ids = padded["input_ids"]
    widths = ragged.lengths_of(rows(ids))
    bounds = ragged.boundaries(widths)
    starts = bounds[1:] - lengths if side == "left" else bounds[:-1]
    for name in extra:
        entries = _place(name, fields[name], rows(inputs[name]), lengths, starts, bounds[-1])
        if isinstance(ids, list | tuple):
            value = [entries[start:end].tolist() for start, end in pairwise(bounds)]
        else:
            kind = "np" if isinstance(ids, np.ndarray) else "pt" if is_torch_tensor(ids) else "mlx"
            value = to_tensors({name: ragged.as_rows(entries, widths)}, kind)[name]
        padded[name] = value[0] if single else value
    return BatchEncoding({name: padded[name] for name in (*inputs, *padded)})


def _listed(value: Any) -> Any:
    """An array of ragged rows as a list. transformers would take it for one row, and not pad."""
    return list(value) if isinstance(value, np.ndarray) and value.dtype == object else value


def _place(
    name: str, field: TokenField, rows: Any, lengths: Array, starts: Array, size: int
) -> Array:
    """`size` entries: each row's from its start, and padding between them."""
    if len(rows) != len(lengths):
        raise ValueError(f"{name} has {len(rows)} rows, but input_ids has {len(lengths)}.")
    entries = np.full((size, field.size), field.fill, np.int64)
    for row, length, start in zip(rows, lengths.tolist(), starts.tolist(), strict=True):
        row = field.unpack(name, row)
        if not isinstance(row, np.ndarray) or row.dtype == object:
            row = np.asarray(to_py_obj(row.tolist() if hasattr(row, "tolist") else row))
        if row.size + length and field.fold(row, length).shape != (length, field.size):
            raise ValueError(
                f"{name} has the shape {list(row.shape)}, but {length} input_ids need "
                f"[{length}, {field.size}]. {IF_PACKED if row.ndim == 1 else ''}".strip()
            )
        entries[start : start + length] = row.reshape(length, field.size)
    return entries
