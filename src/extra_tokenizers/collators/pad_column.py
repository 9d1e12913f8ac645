"""`pad`: a column as one array, by its `Field`."""

from typing import Any, NamedTuple

import numpy as np

from extra_tokenizers.collators import arrays, names
from extra_tokenizers.collators.columns import Column
from extra_tokenizers.collators.widths import Widths
from extra_tokenizers.fields import Field
from extra_tokenizers.utils import ragged
from extra_tokenizers.utils.packing import IF_PACKED
from extra_tokenizers.utils.ragged import Array


class _Axis(NamedTuple):
    """One padded axis: the sequences that lie along it, and how long they get."""

    sequences: Column
    width: int


def pad(column: Column, field: Field, widths: Widths) -> Array:
    """Take the rows apart axis by axis, then put their entries together again with padding.

    For `Field("input_ids", fill=-100)`, beside ids that are padded to 3:

        rows      [[7], [8, 9]]
        axes      lengths [1, 2], width 3
        entries   [7, 8, 9]
        result    [[7, -100, -100], [8, 9, -100]]
    """
    if field.concat:
        _check_lengths(column, None, widths)
        return _cast(_entries(column, column.values, field), column.name, field, widths)

    target = _leader(column.name, field.points_into, widths) if field.points_into else None
    axes = _axes(column, field, target, widths)
    # One position for each choice has the axis of choices, but no sequences inside it.
    has_only_choices = bool(target and target.outer and not field.axes)
    if axes and not has_only_choices:
        innermost = axes[-1].sequences
        sequences = innermost.values
    else:
        innermost = column.inner if axes else column
        sequences = [[value] for value in _whole_values(innermost, field)]
    values = _cast(_entries(innermost, sequences, field), column.name, field, widths)

    side = widths.table.tokenizer.padding_side
    if target and side == "left" and widths.pads:
        values = _shift_positions(values, innermost, sequences, target, widths)
    for axis in reversed(axes):
        if widths.pads:
            values = ragged.pad(values, axis.sequences.lengths, axis.width, field.fill, side)
        else:
            values = ragged.as_rows(values, axis.sequences.lengths)
    return values


def _shift_positions(
    positions: Array, column: Column, sequences: list[Any], target: Column, widths: Widths
) -> Array:
    """Move each position by the padding that its target gets on the left. Negative ones stay."""
    if target.depth > column.depth:  # There is one position for each choice.
        target_rows = np.arange(len(positions))
    else:
        target_rows = column.owners(target.depth).repeat(ragged.lengths_of(sequences))
    shifts = (widths.of(target) - target.lengths)[target_rows]
    shifts = shifts.reshape(-1, *[1] * (positions.ndim - 1))
    return np.where(positions < 0, positions, positions + shifts).astype(positions.dtype)


def _axes(column: Column, field: Field, target: Column | None, widths: Widths) -> list[_Axis]:
    """Return the padded axes, from the outermost. Ids with choices add an axis in front."""
    name = column.name
    leaders = [
        None if axis is None or axis == name else _leader(name, axis, widths) for axis in field.axes
    ]
    axes: list[_Axis] = []
    with_choices = next((ids for ids in (*leaders, target) if ids and ids.outer), None)
    if with_choices:
        _check_lengths(column, with_choices.outer, widths)
        axes.append(_Axis(column, column.lengths.max()))
        if with_choices is target and leaders[:1] == [None]:
            leaders = leaders[1:]  # That axis is the one of choices.

    for number, leader in enumerate(leaders, 1):
        if axes:
            column = column.inner
        if leader and number == 1:
            column = _folded(column, leader)
        _check_lengths(column, leader, widths)
        if leader is None and number == len(leaders):
            # It leads itself, so the collator's options may decide its width.
            leader = widths.table.ids.get(name, None if axes else column)
        width = widths.of(leader) if leader else column.lengths.max(initial=0)
        axes.append(_Axis(column, width))
    return axes


def _leader(name: str, leader: str, widths: Widths) -> Column:
    """Return the field that `name` follows, or whichever field that one follows."""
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
        next_leader = field.axes[0] if field and field.axes else None
        if next_leader is None or next_leader == leader:
            break
        leader = next_leader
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
    expected = column.lengths_in(leader) if leader else np.maximum(lengths, 0)
    if lengths.data == expected.data:  # Comparing buffers is quicker than `np.array_equal`.
        return
    index = (lengths != expected).argmax()
    if lengths[index] < 0:
        found = f"the value {column.values[index]!r}"
    else:
        found = f"{lengths[index]} entries"
    if leader:
        wanted = f"{leader.name!r} has {expected[index]} {_unit_of(leader, widths)}"
    else:
        wanted = "it is declared to have a sequence"
    raise ValueError(
        f"{column.name!r} has {found} in row {column.owners()[index]}, but {wanted} there."
        + _advice_if_packed(column)
    )


def _unit_of(leader: Column, widths: Widths) -> str:
    ids = widths.table.ids.get(leader.name)
    if ids is None:
        return "entries"
    return "tokens" if ids is leader else "choices"


def _advice_if_packed(column: Column) -> str:
    may_be_packed = column.output is not None and column.output.is_packable
    return f" {IF_PACKED}" if may_be_packed and not column.is_nested else ""


def _folded(column: Column, leader: Column) -> Column:
    """Return a tokenizer's extra output as an entry for each token, if it is flat."""
    output = column.output
    if output is None or not column.has_sequences:
        return column
    lengths = column.lengths_in(leader)
    if column.lengths.data == lengths.data:
        return column
    return Column(
        column.name, [*map(output.fold, column.values, lengths.tolist())], column.outer, output
    )


def _whole_values(column: Column, field: Field) -> list[Any]:
    """Return values that are stacked without padding. In labels, the fill replaces None."""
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
    """Return what lies inside the padded axes, end to end."""
    shape = column.entry_shape if field.axes else None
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
    """Return an empty array of entries, shaped like an empty row's array, or else like the fill."""
    level: Column | None = column
    while level:
        depth = column.depth - level.depth + 1
        for value in level.values:
            if isinstance(value, np.ndarray) and value.ndim > depth:
                return np.zeros((0, *value.shape[depth:]), value.dtype)
        level = level.outer
    return np.broadcast_to(field.fill, (0, *(shape or np.shape(field.fill))))


def _cast(values: Array, name: str, field: Field, widths: Widths) -> Array:
    """Convert the entries to the field's type. Without one, only a fill that is used counts."""
    uses_fill = (field.axes and widths.pads) or field.dtype
    try:
        return arrays.cast(values, field.dtype, field.fill if uses_fill else False)
    except ValueError as error:
        raise ValueError(f"Cannot pad {name!r}: {error}.") from None
