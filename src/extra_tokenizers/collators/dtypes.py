"""The type of a field that declares none: in one batch, and in every batch of a dataset.

A `dtype` of None leaves the values in the widest type of their kind that holds the fill.
"""

import numpy as np

from extra_tokenizers.collators import arrays, names
from extra_tokenizers.collators.columns import Column
from extra_tokenizers.collators.table import Table
from extra_tokenizers.fields import Field


def for_batch(column: Column, field: Field, table: Table) -> type | None:
    """Return the type that is meant if the batch's values suggest another, and otherwise None."""
    if column.output:
        return {"b": bool, "f": float}.get(column.output.dtype.kind)
    if not column.has_sequences or column.integers is not None:
        return None
    has_whole_fill = arrays.are_whole(np.asarray(field.fill))
    if has_whole_fill and _is_meant_for_integers(column, field) and _hides_none(column, field):
        return int
    # Lists of boolean labels are integers in a padded batch, since the fill is -100. So they are
    # in any other batch too, unless they are declared to be stacked.
    may_be_padded = field.axes or column.name not in table.declared.fields
    are_boolean_labels = names.is_label(column.name) and _are_booleans(column)
    if are_boolean_labels and may_be_padded and not _fits_bool(field):
        return int if has_whole_fill else float
    return None


def for_dataset(column: Column, field: Field) -> type | None:
    """Return the type to declare, or None if every batch and format gives the same one anyway."""
    kinds = arrays.kinds(column.values)
    if "f" in kinds:
        return float
    has_empty_row = column.has_sequences and not column.lengths.all()
    if kinds == {"b"} and not has_empty_row:
        return None
    if kinds - {"n"} == {"b"} and _fits_bool(field):
        return bool
    is_mixed = len(kinds) > 1 or "b" in kinds
    return int if is_mixed and arrays.are_whole(np.asarray(field.fill)) else None


def _is_meant_for_integers(column: Column, field: Field) -> bool:
    """Return whether the field holds ids or labels. In any other field, NaN means NaN."""
    is_ignored_by_loss = type(field.fill) is int and field.fill == names.IGNORE
    return is_ignored_by_loss or column.name.endswith("_ids")


def _are_booleans(column: Column) -> bool:
    """Return whether the column holds only booleans. Mostly the first row alone settles that."""
    return arrays.kinds(column.values[:1]) <= {"b"} and column.kinds == {"b"}


def _fits_bool(field: Field) -> bool:
    return bool(np.isin(field.fill, (0, 1)).all())


def _hides_none(column: Column, field: Field) -> bool:
    """Return whether the rows are integers and None, which the NumPy format gives as floats."""
    sequences = column
    while sequences.is_nested and not isinstance(sequences.values[0], np.ndarray):
        sequences = sequences.inner
    # Of one length, and following nothing, these may be targets of which some are missing.
    is_sequence = field.axes and (any(field.axes) or sequences.varies)
    rows = sequences.values
    if not (is_sequence and all(isinstance(row, np.ndarray) for row in rows)):
        return False
    if not any(row.dtype.kind == "f" for row in rows) or "O" in column.kinds:
        return False
    return arrays.hides_none(np.concatenate([row.ravel() for row in rows]), rows)
