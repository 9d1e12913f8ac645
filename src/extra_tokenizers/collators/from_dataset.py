"""Declarations for a whole dataset: what `infer` gives on a sample, with inner axes and types."""

from collections.abc import Callable
from typing import Any

import numpy as np

from extra_tokenizers.collators import arrays, infer, names
from extra_tokenizers.collators.columns import Column, Table
from extra_tokenizers.collators.sampling import Sample
from extra_tokenizers.collators.widths import Options
from extra_tokenizers.fields import Field, changed

_FIXED = ""


def declare(table: Table, sample: Sample, prepare: Callable[[Table], Any]) -> dict[str, Any]:
    """The declarations, with all that a single batch could get wrong added to them."""
    options, done = prepare(table)
    leaders = [ids for ids in table.ids.values() if ids.outer is None]
    leaders.sort(key=lambda ids: ids is not table.main)
    leaders += [table.columns[name] for name in done if name in table.columns]

    absent_aliases = {*names.LABEL_ALIASES} - table.columns.keys()
    fields = {name: field for name, field in table.fields.items() if name not in absent_aliases}
    for name, column in table.columns.items():
        if name in table.nested:
            fields[name] = declare(table.inside(name), sample, prepare)
        elif name not in done and (field := _declare_column(column, options, leaders, sample)):
            fields[name] = field
    return fields


def _declare_column(
    column: Column, options: Options, leaders: list[Column], sample: Sample
) -> Field | None:
    """None if every batch would get the column right by itself."""
    name = column.name
    kinds = arrays.kinds(column.values)
    table = options.table
    usual = infer.infer(column, table)
    declared = usual.source == "declaration"
    if usual.field is None or "O" in kinds:
        may_be_empty = column.has_sequences and not column.lengths.all()
        return Field(dtype=object) if may_be_empty and not declared else None
    field = usual.field
    dtype = field.dtype or _dtype(column, kinds, field)
    if declared:
        as_declared = table.fields.get(name) or changed(field, fill=None)
        return changed(as_declared, dtype=dtype) if dtype else None
    if column.has_sequences:
        if name in table.ids:
            return None
        is_output = names.kind(name) not in (None, "labels")
        if is_output and names.leader(name, table.ids, table.main_name):
            if usual.other:
                options.reporter.ambiguous((*table.path, name), field, usual.other)
            elif len(field.axes) == 1:
                return None
        elif not (table.main and table.main.outer and any(field.axes)):
            field = _by_axes(column, options, leaders, sample, usual)
    elif not dtype:
        return None
    if kinds == {"b"} and not field.axes and names.is_label(name):
        dtype = int  # As in a batch, where the fill of -100 decides that.
    default = names.default_fill(name, table.tokenizer, follows=any(field.axes))
    needless = not field.axes or (type(field.fill) is int and field.fill == 0 == default)
    return changed(field, fill=None if needless else field.fill, dtype=dtype)


def _by_axes(
    column: Column,
    options: Options,
    leaders: list[Column],
    sample: Sample,
    usual: infer.InferredField,
) -> Field:
    """The field by what each axis follows, with a warning where that is in doubt."""
    table = options.table
    reporter = options.reporter
    name = column.name
    guess = usual.field
    path = (*table.path, name)
    named = usual.source == "name"
    assert guess
    if named:  # Its name says what it follows, and what it does not.
        leaders = [table.ids[axis] for axis in guess.axes if axis]
    axes, doubts, sizes = _axes(column, [each for each in leaders if each.name != name])
    # Unless every row was seen, a length that has not varied yet may still do so.
    is_stacked = not getattr(infer.infer(column, table, options.static).field, "axes", ())
    may_vary = not (sample.complete or is_stacked or infer.is_target_vector(column))
    if axes[0] == _FIXED and (any(guess.axes) or guess.points_into or may_vary):
        axes[0] = guess.axes[0]
    padded = max((depth + 1 for depth, axis in enumerate(axes) if axis != _FIXED), default=0)
    kept = [axis or None for axis in axes[:padded]]
    fill = guess.fill if named and any(guess.axes) else None
    field = Field(*kept, fill=fill, points_into=None if any(kept) else guess.points_into)
    field = infer.with_fill(name, field, table)
    entry = [most for _, most in sizes[padded:]]
    if entry and not all(least for least, _ in sizes[:padded]):
        # A whole entry as the fill gives the shape of a batch of nothing but empty lists.
        field = changed(field, fill=np.broadcast_to(field.fill, entry).tolist())

    if doubts and not named:
        depth, leader = doubts[-1] if usual.other is None else doubts[0]
        other = usual.other or Field(*[*kept, *[None] * depth][:depth], leader)
        reporter.ambiguous(path, field, other)
    has_own_length = axes[0] is None and not reporter.check_patches(column, table)
    if has_own_length and not named and not names.is_target_text(name):
        reporter.check_alignment(column, table, leaders, sample.numbers)
    return field


def _axes(
    column: Column, leaders: list[Column]
) -> tuple[list[str | None], list[tuple[int, str]], list[tuple[int, int]]]:
    """What each axis follows, those that may follow a field of constant length, and their sizes.

    >>> ids = Column("input_ids", [[5], [5, 6]])
    >>> _axes(Column("boxes", [[[0, 0, 0]], [[0, 0, 0], [0, 0, 0]]]), [ids])
    (['input_ids', ''], [], [(1, 2), (3, 3)])
    """
    axes: list[str | None] = []
    rows = column.owners()
    doubts = []
    sizes = []
    while column.values and column.has_sequences:
        lengths = column.lengths
        leader = next(
            (each.name for each in leaders if (each.lengths[rows] == lengths).all()), None
        )
        if leader and not column.varies:
            doubts.append((len(axes), leader))
        axes.append(leader if column.varies else _FIXED)
        sizes.append((int(lengths.min()), int(lengths.max())))
        column = Column(column.name, [*map(arrays.sample_items, column.values)])
        rows = rows.repeat(column.lengths)
        column = column.inner
    return axes, doubts, sizes


def _dtype(column: Column, kinds: set[str], field: Field) -> Any:
    """The type to state. None for plain integers, which every batch and format gives as such."""
    fill = np.asarray(field.fill)
    if "f" in kinds:
        return float
    if kinds == {"b"} and not (column.has_sequences and not column.lengths.all()):
        return None
    if kinds - {"n"} == {"b"} and np.isin(fill, (0, 1)).all():
        return bool
    is_mixed = len(kinds) > 1 or "b" in kinds
    return int if is_mixed and arrays.are_whole(fill) else None
