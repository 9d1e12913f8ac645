"""`infer`: a column's `Field`, by the first of `RULES` that applies, or else by its lengths."""

from collections.abc import Callable
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from extra_tokenizers.collators import arrays, dtypes, names
from extra_tokenizers.collators.columns import Column
from extra_tokenizers.collators.fills import with_fill
from extra_tokenizers.collators.table import Table
from extra_tokenizers.fields import Field, changed


class InferredField(NamedTuple):
    """What a column is taken for."""

    field: Field | None
    """None for values that are not numbers, which are passed on as they are."""
    source: Literal["declaration", "name", "lengths", "values"] = "name"
    other: Field | None = None
    """What it might as well be, if the lengths fit both."""


Rule: TypeAlias = Callable[[Column, Table, bool], InferredField | None]
"""Takes a column, its table and `static`. Gives None if it does not apply."""


def infer(column: Column, table: Table, static: bool) -> InferredField:
    """Return the complete field of a batch's column: its axes, its fill and its type.

    `static` says that token ids get one fixed length.
    """
    inferred = infer_axes(column, table, static)
    field = inferred.field
    if field is None or field.dtype:
        return inferred
    dtype = dtypes.for_batch(column, field, table)
    return inferred._replace(field=changed(field, dtype=dtype)) if dtype else inferred


def infer_axes(column: Column, table: Table, static: bool = False) -> InferredField:
    """Return the field with its axes and its fill. `from_dataset` goes on from here."""
    for rule in RULES:
        inferred = rule(column, table, static)
        if inferred:
            break
    else:
        inferred = _by_lengths(column, table, static)
    name = column.name
    field, source, other = inferred
    is_known = name in table.declared.names or column.is_output
    if field and not is_known and "O" in column.kinds:  # Such as `[(1, 2, "LOC")]`.
        return InferredField(None, "values")
    return InferredField(
        field and with_fill(column, field, table), source, other and with_fill(column, other, table)
    )


def _declared(column: Column, table: Table, static: bool) -> InferredField | None:
    name = column.name
    field = table.declared.fields.get(name)
    if field is not None:
        return InferredField(None if field.dtype is object else field, "declaration")
    if name not in table.declared.per_token or name == table.main_name:
        return None
    if not table.declared.per_token[name]:
        return InferredField(_not_per_token(column, table, static), "declaration")
    leader = None if table.main else table.leader_of(column)
    return InferredField(Field(leader.name if leader else table.main_name), "declaration")


def _token_ids(column: Column, table: Table, static: bool) -> InferredField | None:
    """`input_ids`, `query_input_ids` and the like have their own length."""
    ids = table.ids.get(column.name)
    if ids is None:
        return None
    return InferredField(Field(None, None) if _has_choices(ids, table) else Field(None))


def _images_and_audio(column: Column, table: Table, static: bool) -> InferredField | None:
    if column.name not in names.NEVER_PER_TOKEN:
        return None
    return InferredField(_not_per_token(column, table, static))


def _decoder_labels(column: Column, table: Table, static: bool) -> InferredField | None:
    """`labels` beside `decoder_input_ids` never follows `input_ids`."""
    targets = table.ids.get("decoder_input_ids")
    if targets is None or column.name not in names.LABELS:
        return None
    if column.follows(targets):
        return InferredField(Field(targets.name))
    return InferredField(_not_per_token(column, table, static))


def _labels_of_ids(column: Column, table: Table, static: bool) -> InferredField | None:
    """`chosen_labels` follows `chosen_input_ids`, if it is as long."""
    ids = _ids_named_by(column, table, "labels")
    if not (ids and column.follows(ids)):
        return None
    return InferredField(Field(ids.name))


def _attention_pattern(column: Column, table: Table, static: bool) -> InferredField | None:
    """Let an L×L mask follow the ids twice. Stack any other pattern, as transformers does."""
    ids = _ids_named_by(column, table, "attention_mask")
    if ids is None:
        return None
    if column.has_grids_of(ids):
        return InferredField(Field(None, ids.name, ids.name))
    if column.follows_inside(ids) and column.follows(ids):
        return InferredField(Field(ids.name, ids.name))
    has_more_axes = getattr(column.values[0], "ndim", 1) > 1 + ids.depth
    return InferredField(Field(None)) if column.name == "attention_mask" and has_more_axes else None


def _label_grids(column: Column, table: Table, static: bool) -> InferredField | None:
    """Let labels of `[types, L, L]` follow the ids on their last two axes."""
    main = table.main
    if not (main and names.is_label(column.name) and column.is_nested):
        return None
    if column.follows(main) or not column.has_grids_of(main):  # `[L, L, classes]` fits the first.
        return None
    return InferredField(Field(None, main.name, main.name))


def _stacked_positions(column: Column, table: Table, static: bool) -> InferredField | None:
    """`position_ids` of `[3, L]` follows the ids on its second axis."""
    ids = _ids_named_by(column, table, "position_ids")
    if not (ids and column.follows_inside(ids)):
        return None
    if column.follows(ids):
        return InferredField(Field(ids.name), "lengths", Field(None, ids.name))
    return InferredField(Field(None, ids.name))


def _tokenizer_output(column: Column, table: Table, static: bool) -> InferredField | None:
    """`query_attention_mask` follows `query_input_ids`."""
    ids = table.leader_of(column) if column.is_output else None
    return InferredField(Field(ids.name)) if ids else None


def _packed_by_another(column: Column, table: Table, static: bool) -> InferredField | None:
    """Let packed rows follow the ids of their length. If several fit, go by the nearest name."""
    if not column.has_packed_rows:
        return None
    fitting = [name for name, ids in table.ids.items() if column.follows(ids)]
    if not fitting:
        raise ValueError(
            f"{column.name!r} is packed, but is not as long as any ids. Give the collator the "
            "tokenizer that has encoded these rows."
        )
    fitting.sort(key=lambda name: name != table.main_name)
    words = set(column.name.split("_"))
    nearest = max(fitting, key=lambda name: len(words.intersection(name.split("_"))))
    return InferredField(Field(nearest))


RULES: tuple[Rule, ...] = (
    _declared,
    _token_ids,
    _images_and_audio,
    _decoder_labels,
    _labels_of_ids,
    _attention_pattern,
    _label_grids,
    _stacked_positions,
    _tokenizer_output,
    _packed_by_another,
)


def _by_lengths(column: Column, table: Table, static: bool) -> InferredField:
    name = column.name
    main = table.main
    unaligned = _not_per_token(column, table, static)
    if unaligned is None or not column.has_sequences:
        return InferredField(unaligned, "values")
    if main is None or not _is_as_long(column, main):
        if not unaligned.axes and not is_target_vector(column):
            # These may also be token ids that are equally long by chance.
            return InferredField(unaligned, "lengths", Field(None))
        return InferredField(unaligned, "lengths" if main else "values")

    per_token = Field(main.name)
    if main.outer or main.varies:
        return InferredField(per_token, "lengths")
    # Equal lengths could be chance, so go by what such a field usually is.
    if name == "label" or (names.is_label(name) and _entry_kind(column) in ("f", "b")):
        return InferredField(unaligned, "lengths", per_token)
    if column.follows_inside(main) and name not in names.POSITIONS:
        return InferredField(per_token, "lengths", Field(main.name, main.name))
    return InferredField(per_token, "lengths", unaligned)


def _is_as_long(column: Column, ids: Column) -> bool:
    """Return whether the column has an entry for each token, nested or laid flat."""
    if column.follows(ids):
        return True
    return column.entry_shape is not None and column.follows(ids, *column.entry_shape)


def _ids_named_by(column: Column, table: Table, kind: str | None) -> Column | None:
    """Return the ids that a column's name pairs it with, if the name is of this kind."""
    if names.kind(column.name) != kind:
        return None
    return table.leader_of(column)


def _not_per_token(column: Column, table: Table, static: bool) -> Field | None:
    """Return the field of a column that does not follow the tokens, or None if not numeric.

    A static width is not forced on equally long rows, which may be targets.
    """
    if column.is_numeric:
        axes = () if static and _may_be_targets(column, table) else (None,)
    elif arrays.are_numbers(column.name, column.values):
        axes = ()
    else:
        return None
    main = table.main
    if main is None or column.name not in names.POSITIONS:
        return Field(*axes)
    if main.outer and not column.follows(main.outer):
        return Field(*axes)  # Nothing says which choice they are in.
    return Field(*axes, points_into=main.name)


def _may_be_targets(column: Column, table: Table) -> bool:
    is_for_decoder = column.name in names.LABELS and "decoder_input_ids" in table.ids
    return is_target_vector(column) or (is_tokens(column) and not (column.varies or is_for_decoder))


def is_tokens(column: Column) -> bool:
    """Return whether the column may hold sequences of token ids, or of labels in their place."""
    return (
        names.is_tokens(column.name)
        and not column.is_nested
        and (column.varies or _entry_kind(column) == "i")
    )


def is_target_vector(column: Column) -> bool:
    """Return whether the column has labels of one size that are floats, or only 0 and 1."""
    if column.varies or not names.is_label(column.name):
        return False
    kind = _entry_kind(column)
    if kind is None:
        return False
    values = arrays.concatenate(column.values, names.IGNORE)
    are_switches = bool(values.size and np.isin(values, (0, 1)).all())
    return column.name == "label" or kind != "i" or are_switches


def _entry_kind(column: Column) -> str | None:
    """Return NumPy's letter for the type of the entries, if they are single numbers."""
    try:
        values = arrays.concatenate(column.values, names.IGNORE)
    except (ValueError, OverflowError):
        return None
    kind = "i" if arrays.hides_none(values, column.values) else values.dtype.kind
    return kind if values.ndim == 1 else None


def _has_choices(ids: Column, table: Table) -> bool:
    if ids.outer is None:
        return False
    if any(_is_mask_of_outer_axis(column, ids, table) for column in table.columns.values()):
        raise ValueError(
            f"Each row of {ids.name!r} has two axes, as for multiple choice, but its attention "
            f"mask has only the first. {_if_ids_for_each_token(ids)}"
        )
    counts = ids.outer.lengths
    odd = counts != counts[0]
    if odd.any():
        raise ValueError(
            f"{ids.name!r} has {counts[0]} choices in row 0, but row {odd.argmax()} has "
            f"{counts[odd.argmax()]}. To pad the choices too, declare it as Field(None, None). "
            + _if_ids_for_each_token(ids)
        )
    if counts[0] == 1 and all(other.outer for other in table.ids.values()):
        raise ValueError(
            f"Each row of {ids.name!r} has the shape [1, tokens], as return_tensors gives. "
            "Tokenize without return_tensors, or declare Field(None, None) for a single choice."
        )
    return True


def _is_mask_of_outer_axis(column: Column, ids: Column, table: Table) -> bool:
    """Return whether this is the ids' mask, with one number for each of their supposed choices."""
    if _ids_named_by(column, table, "attention_mask") is not ids or ids.outer is None:
        return False
    is_declared = column.name in table.declared.fields
    return not is_declared and not column.is_nested and column.follows(ids.outer)


def _if_ids_for_each_token(ids: Column) -> str:
    return (
        "If each token is several ids, as in CharacterBERT, declare "
        f"fields={{{ids.name!r}: Field(None)}}."
    )
