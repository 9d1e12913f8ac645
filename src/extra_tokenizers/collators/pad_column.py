"""`pad`: a column as one array, by its `Field`."""

from typing import Any

import numpy as np

from extra_tokenizers.collators import arrays, names
from extra_tokenizers.collators.columns import Column
from extra_tokenizers.collators.widths import Widths
from extra_tokenizers.fields import DECLARED, IF_PACKED, Field
from extra_tokenizers.utils import ragged
from extra_tokenizers.utils.ragged import Array


def pad(column: Column, field: Field, widths: Widths) -> Array:
    """Take the rows apart axis by axis, then put their entries together again with padding.

    For `Field("input_ids", fill=-100)`, beside ids that are padded to 3:

        rows      [[7], [8, 9]]
        axes      lengths [1, 2], width 3
        entries   [7, 8, 9]
        result    [[7, -100, -100], [8, 9, -100]]
    """
    name = column.name
    side = widths.table.tokenizer.padding_side
    if field.concat:
        _check_lengths(column, None, widths)
        return _typed(_entries(column, column.values, field), column, field, widths)
    target = _leader(name, field.points_into, widths) if field.points_into else None
    axes = _axes(column, field, target, widths)
    if len(axes) > bool(target and target.outer and not field.axes):
        column = axes[-1][0]
        sequences = column.values
    else:
        column = column.inner if axes else column
        sequences = [[value] for value in _whole_values(column, field)]
    values = _typed(_entries(column, sequences, field), column, field, widths)

    if target and side == "left" and widths.pads:
        owners = column.owners(target.depth).repeat(ragged.lengths_of(sequences))
        if target.depth > column.depth:
            owners = np.arange(len(values))
        shifts = (widths.of(target) - target.lengths)[owners].reshape(-1, *[1] * (values.ndim - 1))
        values = np.where(values < 0, values, values + shifts).astype(values.dtype)
    for level, width in reversed(axes):
        if widths.pads:
            values = ragged.pad(values, level.lengths, width, field.fill, side)
        else:
            values = ragged.as_rows(values, level.lengths)
    return values


def _axes(
    column: Column, field: Field, target: Column | None, widths: Widths
) -> list[tuple[Column, int]]:
    """The sequences on each padded axis, and its width. Ids with choices add an axis in front."""
    name = column.name
    table = widths.table
    leaders = [None if axis in (None, name) else _leader(name, axis, widths) for axis in field.axes]
    axes: list[tuple[Column, int]] = []
    ids = next((x for x in (*leaders, target) if x and x.outer), None)
    if ids and ids.outer:
        _check_lengths(column, ids.outer, widths)
        axes.append((column, column.lengths.max()))
        leaders = leaders[1:] if ids is target and leaders[:1] == [None] else leaders
    for number, leader in enumerate(leaders, 1):
        column = column.inner if axes else column
        if leader and number == 1:
            column = _folded(column, leader)
        _check_lengths(column, leader, widths)
        if leader is None and number == len(leaders):
            leader = table.ids.get(name, None if axes else column)
        axes.append((column, widths.of(leader) if leader else column.lengths.max(initial=0)))
    return axes


def _leader(name: str, leader: Any, widths: Widths) -> Column:
    """The field that `name` follows, or whichever field that one follows."""
    seen = [name]
    table = widths.table
    while leader not in seen:
        if leader not in table.columns:
            raise ValueError(
                f"{seen[-1]!r} is declared to follow {leader!r}, but the rows have only "
                f"{list(table.columns)}."
            )
        seen.append(leader)
        field = widths.fields.get(leader)
        if not (field and field.axes and field.axes[0] not in (None, leader)):
            break
        leader = field.axes[0]
    else:
        if len(seen) > 1:
            raise ValueError(f"The declarations of {seen} follow each other in a circle.")
    _check_lengths(table.columns[leader], None, widths)
    return table.ids.get(leader) or table.columns[leader]


def _check_lengths(column: Column, leader: Column | None, widths: Widths) -> None:
    """Refuse values that are not sequences, or not as long as the leader's."""
    if leader is None and column.has_sequences:
        return
    lengths = column.lengths
    wanted = "it is declared to have a sequence"
    expected = column.lengths_in(leader) if leader else np.maximum(lengths, 0)
    if lengths.data == expected.data:
        return
    at = (lengths != expected).argmax()
    found = f"the value {column.values[at]!r}" if lengths[at] < 0 else f"{lengths[at]} entries"
    if leader:
        ids = widths.table.ids.get(leader.name)
        unit = "entries" if ids is None else "tokens" if ids is leader else "choices"
        wanted = f"{leader.name!r} has {expected[at]} {unit}"
    raise ValueError(
        f"{column.name!r} has {found} in row {column.owners()[at]}, but {wanted} there."
        + _advice_if_packed(column)
    )


def _advice_if_packed(column: Column) -> str:
    return f" {IF_PACKED}" if names.kind(column.name) in DECLARED and not column.is_nested else ""


def _folded(column: Column, leader: Column) -> Column:
    """A tokenizer's extra output as an entry for each token, if it is flat."""
    field = DECLARED.get(names.kind(column.name) or "")
    if field is None or not column.has_sequences:
        return column
    if column.lengths.data == (lengths := column.lengths_in(leader)).data:
        return column
    return Column(column.name, [*map(field.fold, column.values, lengths.tolist())], column.outer)


def _whole_values(column: Column, field: Field) -> list[Any]:
    """Values that are stacked as they are. Among targets, the fill stands for None."""
    for row, value in zip(column.owners(), column.values, strict=True):
        if value is None:
            raise ValueError(
                f"{column.name!r} is None in row {row}, but is declared to hold numbers."
            )
    if not (names.is_tokens(column.name) and column.has_sequences):
        return column.values
    return [
        [field.fill if entry is None else entry for entry in row] if type(row) is list else row
        for row in column.values
    ]


def _entries(column: Column, sequences: list[Any], field: Field) -> Array:
    """What lies inside the padded axes, end to end."""
    shape = names.entry_shape(column.name) if field.axes else None
    try:
        values = column.integers if sequences is column.values else None
        if values is None:
            values = arrays.concatenate(sequences, field.fill)
    except (ValueError, OverflowError):
        values = None
    if values is not None and not len(values):
        return _no_entries(column, field, shape)
    if values is None or (shape and values.shape[1:] != shape):
        cause = arrays.describe_odd_entry(sequences, column.owners(), shape)
        is_ragged = not shape and "shape" in cause
        advice = " Each axis that varies must be declared in its Field." if is_ragged else ""
        advice += _advice_if_packed(column)
        raise ValueError(f"Cannot pad {column.name!r}: {cause}.{advice}")
    return values


def _no_entries(column: Column, field: Field, shape: tuple[int, ...] | None) -> Array:
    """An empty array of entries, shaped like an empty row's array, or else like the fill."""
    level: Column | None = column
    while level:
        depth = column.depth - level.depth + 1
        for value in level.values:
            if isinstance(value, np.ndarray) and value.ndim > depth:
                return np.zeros((0, *value.shape[depth:]), value.dtype)
        level = level.outer
    return np.broadcast_to(field.fill, (0, *(shape or np.shape(field.fill))))


def _typed(values: Array, column: Column, field: Field, widths: Widths) -> Array:
    """The entries in the field's type, or else in the widest of their kind that holds the fill."""
    dtype = field.dtype
    # Of one length, and following nothing, these may be targets of which some are missing.
    is_sequence = field.axes and (any(field.axes) or column.varies)
    if dtype is None and is_sequence and arrays.hides_none(values, column.values):
        dtype = int if float(np.max(field.fill)).is_integer() else None
    holds_fill = (field.axes and widths.pads) or dtype
    if values.dtype == bool and names.is_label(column.name):  # One type, padded or not.
        is_inferred = column.name not in widths.table.fields
        holds_fill = holds_fill or field.axes or (is_inferred and column.has_sequences)
    try:
        return arrays.cast(values, dtype, field.fill if holds_fill else False)
    except ValueError as error:
        raise ValueError(f"Cannot pad {column.name!r}: {error}.") from None
