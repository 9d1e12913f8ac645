"""What a field is padded with. A declaration that states no fill has no say in it."""

from typing import Any

import numpy as np

from extra_tokenizers.collators import arrays, names
from extra_tokenizers.collators.columns import Column
from extra_tokenizers.collators.table import Table
from extra_tokenizers.fields import Field, changed


def with_fill(column: Column, field: Field, table: Table) -> Field:
    """Give the field its declared fill, or else the fill that its rows call for."""
    fill = table.declared.fills.get(column.name)
    if fill is None:
        fill = _by_values(column, field)
    if fill is None:
        fill = by_name(column, field, table)
    return changed(field, fill=fill)


def by_name(column: Column, field: Field, table: Table) -> Any:
    """Return the fill that every batch gives this field, unless its values show otherwise."""
    name = column.name
    if column.output:
        padding = column.output.padding
        return padding.tolist() if padding.any() else 0
    if name in table.ids or name == table.main_name:
        return names.pad_id(table.tokenizer)
    if names.kind(name) == "labels" and table.leader_of(column):
        return names.IGNORE  # Such as `labels_chosen`, beside `input_ids_chosen`.
    return names.default_fill(name, table.tokenizer, follows=any(field.axes))


def _by_values(column: Column, field: Field) -> float | None:
    if not any(field.axes):
        return None
    if names.kind(column.name) == "attention_mask" and _is_additive(column):
        # NumPy's floats become float32 in a tensor, where float64's limit would be infinite.
        return float(np.finfo("float16" if field.dtype == "float16" else "float32").min)
    is_known = column.is_output or names.is_label(column.name)
    if not is_known and _holds_ignored_labels(column):
        return names.IGNORE
    return None


def _is_additive(mask: Column) -> bool:
    """Return whether a mask is added to the attention scores, so that 0 attends."""
    if not mask.is_nested:
        return False
    values = mask.numbers
    hides_nothing = "f" in mask.kinds and not values.any()
    return bool(hides_nothing or (values < 0).any())


def _holds_ignored_labels(column: Column) -> bool:
    """Return whether the column has integers, and -100 among them."""
    # Of floats, the first row mostly settles it, which saves a long pass.
    starts_with_floats = column.integers is None and "f" in arrays.kinds(column.values[:1])
    if starts_with_floats or "f" in column.kinds:
        return False
    return bool((column.numbers == names.IGNORE).any())


def is_multi_hot(column: Column, field: Field, table: Table) -> bool:
    """Return whether these are per-token labels with a 0 or 1 per class, and no declared fill.

    The loss for such labels ignores no value, so the usual -100 may well be wrong for them.
    """
    if column.name in table.declared.fills or not any(field.axes):
        return False
    if not (names.is_label(column.name) and column.is_nested):
        return False
    choice_axes = table.main.depth if table.main else 0
    token_axes = sum(axis is not None for axis in field.axes)
    has_class_axis = column.ndim > choice_axes + token_axes
    return has_class_axis and bool(np.isin(column.numbers, (0, 1)).all())
