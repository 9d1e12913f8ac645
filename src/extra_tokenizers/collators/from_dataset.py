"""Declarations for a whole dataset, from a sample of its rows.

`infer_axes` says what a single batch would make of a column. Many rows also show which inner axes
vary, and which type holds every value.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from extra_tokenizers.collators import arrays, dtypes, fills, infer, names
from extra_tokenizers.collators.columns import Column
from extra_tokenizers.collators.sampling import Sample
from extra_tokenizers.collators.table import Table
from extra_tokenizers.collators.widths import Options
from extra_tokenizers.fields import Field, changed
from extra_tokenizers.utils.ragged import Array

Prepare: TypeAlias = Callable[[Table], tuple[Options, Mapping[str, Array]]]
"""Gives a table's options, and the fields that the tokenizer pads itself."""


class _Axis(NamedTuple):
    """What the sample shows of one axis of a column."""

    shortest: int
    longest: int
    leader: str | None
    """The field that has the same lengths. If they do not vary, that may be chance."""

    @property
    def varies(self) -> bool:
        return self.shortest != self.longest


def declare(table: Table, sample: Sample, prepare: Prepare) -> dict[str, Any]:
    """Return the user's declarations, and one for each field that a batch could get wrong."""
    options, already_padded = prepare(table)
    leaders = [ids for ids in table.ids.values() if ids.outer is None]
    leaders.sort(key=lambda ids: ids is not table.main)
    leaders += [table.columns[name] for name in already_padded if name in table.columns]

    absent_aliases = set(names.LABEL_ALIASES) - table.columns.keys()
    fields = {
        name: field for name, field in table.declared.fields.items() if name not in absent_aliases
    }
    for name, column in table.columns.items():
        if name in table.nested:
            fields[name] = declare(table.inside(name), sample, prepare)
        elif name not in already_padded:
            field = _declare_column(column, options, leaders, sample)
            if field:
                fields[name] = field
    return fields


def _declare_column(
    column: Column, options: Options, leaders: list[Column], sample: Sample
) -> Field | None:
    """Return a column's declaration, or None if every batch would get it right anyway."""
    name = column.name
    table = options.table
    kinds = arrays.kinds(column.values)
    in_batch = infer.infer_axes(column, table)
    is_declared = in_batch.source == "declaration"
    if in_batch.field is None or "O" in kinds:
        # A batch of nothing but empty lists would be taken for numbers.
        has_empty_row = column.has_sequences and not column.lengths.all()
        return Field(dtype=object) if has_empty_row and not is_declared else None

    dtype = in_batch.field.dtype or dtypes.for_dataset(column, in_batch.field)
    if is_declared:
        as_declared = table.declared.fields.get(name) or changed(in_batch.field, fill=None)
        settled = {"dtype": dtype} if dtype else {}
        if _has_fill_by_values(column, in_batch.field, table):
            settled["fill"] = in_batch.field.fill
        return changed(as_declared, **settled) if settled else None
    if column.has_sequences:
        field = _declare_sequences(column, options, leaders, sample, in_batch)
    else:
        field = in_batch.field if dtype else None
    if field is None:
        return None

    if kinds == {"b"} and not field.axes and names.is_label(name):
        dtype = int  # Declared as stacked, these would stay booleans, unlike in a batch.
    options.reporter.check_multi_hot(column, table, field)
    default_fill = fills.by_name(column, field, table)
    is_plain_zero = type(field.fill) is int and field.fill == 0 and default_fill == 0
    shown_fill = field.fill if field.axes and not is_plain_zero else None
    return changed(field, fill=shown_fill, dtype=dtype)


def _has_fill_by_values(column: Column, field: Field, table: Table) -> bool:
    """Return whether a batch without the values that show the fill would get another one."""
    return column.name not in table.declared.fills and field.fill != fills.by_name(
        column, field, table
    )


def _declare_sequences(
    column: Column,
    options: Options,
    leaders: list[Column],
    sample: Sample,
    in_batch: infer.InferredField,
) -> Field | None:
    """Return the field of a column of sequences. None for the tokenizer's ordinary outputs."""
    name = column.name
    table = options.table
    field = in_batch.field
    assert field
    if name in table.ids:
        return None
    if column.has_packed_rows or (column.is_output and table.leader_of(column)):
        if in_batch.other:
            options.reporter.ambiguous((*table.path, name), field, in_batch.other)
            return field
        return None if len(field.axes) == 1 else field
    follows_choices = table.main and table.main.outer and any(field.axes)
    if follows_choices:
        return field
    return _by_axes(column, options, leaders, sample, in_batch)


def _by_axes(
    column: Column,
    options: Options,
    leaders: list[Column],
    sample: Sample,
    in_batch: infer.InferredField,
) -> Field:
    """Return the field by what each axis follows, with a warning where that is in doubt."""
    name = column.name
    table = options.table
    guess = in_batch.field
    assert guess
    is_named = in_batch.source == "name"
    if is_named:  # Its name says what it follows, and what it does not.
        leaders = [table.ids[axis] for axis in guess.axes if axis]
    axes = _measure_axes(column, [leader for leader in leaders if leader.name != name])

    # By depth, the leader of each axis that needs padding, or None for its own longest.
    padded = {depth: axis.leader for depth, axis in enumerate(axes) if axis.varies}
    is_tied_to_tokens = any(guess.axes) or guess.points_into
    if 0 not in padded and (is_tied_to_tokens or _may_vary(column, options, sample)):
        padded[0] = guess.axes[0]
    padded_count = max(padded, default=-1) + 1
    followed = [padded.get(depth) for depth in range(padded_count)]
    field = Field(
        *followed,
        points_into=None if any(followed) else guess.points_into,
    )
    field = fills.with_fill(column, field, table)
    entry_shape = [axis.longest for axis in axes[padded_count:]]
    if entry_shape and any(axis.shortest == 0 for axis in axes[:padded_count]):
        # A whole entry as the fill gives the shape of a batch of nothing but empty lists.
        field = changed(field, fill=np.broadcast_to(field.fill, entry_shape).tolist())

    if not is_named:
        _warn_of_constant_leader(column, options, axes, field, in_batch.other)
    has_own_length = 0 in padded and padded[0] is None
    if has_own_length:
        are_patches = options.reporter.check_patches(column, table)
        if not (are_patches or is_named or names.is_target_text(name)):
            options.reporter.check_alignment(column, table, leaders, sample.numbers)
    return field


def _may_vary(column: Column, options: Options, sample: Sample) -> bool:
    """Return whether a length that is constant in the sample may vary in the rows not seen."""
    field = infer.infer_axes(column, options.table, options.static).field
    is_stacked = field is None or not field.axes
    return not (sample.complete or is_stacked or infer.is_target_vector(column))


def _warn_of_constant_leader(
    column: Column, options: Options, axes: list[_Axis], field: Field, other: Field | None
) -> None:
    """Warn of an axis that never varies but is as long as some ids, since it might follow them."""
    depths = [depth for depth, axis in enumerate(axes) if axis.leader and not axis.varies]
    if not depths:
        return
    if other is None:
        depth = depths[-1]
        outer_axes = [*field.axes, *[None] * depth][:depth]
        other = Field(*outer_axes, axes[depth].leader)
    options.reporter.ambiguous((*options.table.path, column.name), field, other)


def _measure_axes(column: Column, leaders: list[Column]) -> list[_Axis]:
    """Return each axis's sizes, and the first of the leaders whose lengths it has.

    >>> ids = Column("input_ids", [[5], [5, 6]])
    >>> boxes = Column("boxes", [[[0, 0, 0]], [[0, 0, 0], [0, 0, 0]]])
    >>> [tuple(axis) for axis in _measure_axes(boxes, [ids])]
    [(1, 2, 'input_ids'), (3, 3, None)]
    """
    axes = []
    rows = column.owners()
    while column.values and column.has_sequences:
        lengths = column.lengths
        matching = (leader.name for leader in leaders if (leader.lengths[rows] == lengths).all())
        axes.append(_Axis(int(lengths.min()), int(lengths.max()), next(matching, None)))
        # A few items of each sequence are enough to show the next axis.
        sampled = Column(column.name, [arrays.sample_items(value) for value in column.values])
        rows = rows.repeat(sampled.lengths)
        column = sampled.inner
    return axes
