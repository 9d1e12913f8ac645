"""`infer`: a column's `Field`, by the first of `RULES` that applies, or else by its lengths."""

from collections.abc import Callable
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from extra_tokenizers.collators import arrays, names
from extra_tokenizers.collators.columns import Column, Table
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


def infer(column: Column, table: Table, static: bool = False) -> InferredField:
    """The field of a column of a batch, or of a dataset's sample, with its fill.

    `static` says that token ids get one fixed length.
    """
    for rule in RULES:
        found = rule(column, table, static)
        if found:
            break
    else:
        found = _by_lengths(column, table, static)
    name = column.name
    (field, source, other) = found
    is_known = name in table.declared_names() or names.kind(name) not in (None, "labels")
    if field and not is_known and column.has_objects:  # Such as `[(1, 2, "LOC")]`.
        return InferredField(None, "values")
    field, other = (each and with_fill(name, each, table) for each in (field, other))
    return InferredField(field, source, other)


def with_fill(name: str, field: Field, table: Table) -> Field:
    """The field with the fill that is declared, or else its own, or else its name's."""
    fills = getattr(table.fields.get(name), "fill", None), table.pad_values.get(name), field.fill
    fill = next((fill for fill in fills if fill is not None), None)
    if fill is None:
        fill = names.default_fill(name, table.tokenizer, follows=any(field.axes))
    return changed(field, fill=fill)


def _in_fields(column: Column, table: Table, static: bool) -> InferredField | None:
    field = table.fields.get(column.name)
    if field is None:
        return None
    return InferredField(None if field.dtype is object else field, "declaration")


def _in_per_token(column: Column, table: Table, static: bool) -> InferredField | None:
    name = column.name
    if name not in table.per_token or name == table.main_name:
        return None
    if not table.per_token[name]:
        return InferredField(_not_per_token(column, table, static), "declaration")
    leader = None if table.main else names.leader(name, table.ids, table.main_name)
    return InferredField(Field(leader or table.main_name), "declaration")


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
    if not (column.name in names.LABELS and (targets := table.ids.get("decoder_input_ids"))):
        return None
    if column.follows(targets):
        return InferredField(Field(targets.name))
    return InferredField(_not_per_token(column, table, static))


def _labels_of_ids(column: Column, table: Table, static: bool) -> InferredField | None:
    """`chosen_labels` follows `chosen_input_ids`, if it is as long."""
    ids = _ids_named_by(column, table, "labels")
    if not (ids and column.follows(ids)):
        return None
    return InferredField(Field(ids.name, fill=names.IGNORE))


def _attention_pattern(column: Column, table: Table, static: bool) -> InferredField | None:
    """An L×L mask follows the ids twice. Any other pattern is stacked, as transformers does."""
    ids = _ids_named_by(column, table, "attention_mask")
    if ids is None:
        return None
    if column.follows_inside(ids) and column.follows(ids):
        return InferredField(Field(ids.name, ids.name))
    has_more_axes = getattr(column.values[0], "ndim", 1) > 1 + ids.depth
    return InferredField(Field(None)) if column.name == "attention_mask" and has_more_axes else None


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
    kind = names.kind(column.name)
    if kind in (None, "labels"):
        return None
    ids = _ids_named_by(column, table, kind)
    return InferredField(Field(ids.name)) if ids else None


RULES: tuple[Rule, ...] = (
    _in_fields,
    _in_per_token,
    _token_ids,
    _images_and_audio,
    _decoder_labels,
    _labels_of_ids,
    _attention_pattern,
    _stacked_positions,
    _tokenizer_output,
)


def _by_lengths(column: Column, table: Table, static: bool) -> InferredField:
    name = column.name
    main = table.main
    own = _not_per_token(column, table, static)
    if own is None or not column.has_sequences:
        return InferredField(own, "values")
    entry = names.entry_shape(name)
    if not (main and (column.follows(main) or (entry and column.follows(main, *entry)))):
        if not own.axes and not is_target_vector(column):  # Or token ids, equally long by chance.
            return InferredField(own, "lengths", Field(None))
        return InferredField(own, "lengths" if main else "values")
    per_token = Field(main.name)
    if main.outer or main.varies:
        return InferredField(per_token, "lengths")
    # Equal lengths could be chance, so go by what such a field usually is.
    if name == "label" or (names.is_label(name) and _entry_kind(column) in ("f", "b")):
        return InferredField(own, "lengths", per_token)
    is_grid = column.follows_inside(main) and name not in names.POSITIONS
    return InferredField(per_token, "lengths", Field(main.name, main.name) if is_grid else own)


def _ids_named_by(column: Column, table: Table, kind: str | None) -> Column | None:
    """The ids that a column's name pairs it with, if the name is of this kind."""
    if names.kind(column.name) != kind:
        return None
    return table.ids.get(names.leader(column.name, table.ids, table.main_name) or "")


def _not_per_token(column: Column, table: Table, static: bool) -> Field | None:
    """Its own length. A static width is not forced on equally long rows, which may be targets."""
    if column.is_numeric:
        axes = () if static and _may_be_targets(column, table) else (None,)
    elif arrays.are_numbers(column.name, column.values):
        axes = ()
    else:
        return None
    if column.name not in names.POSITIONS or (main := table.main) is None:
        return Field(*axes)
    if main.outer and not column.follows(main.outer):
        return Field(*axes)  # Nothing says which choice they are in.
    return Field(*axes, points_into=main.name)


def _may_be_targets(column: Column, table: Table) -> bool:
    is_for_decoder = column.name in names.LABELS and "decoder_input_ids" in table.ids
    return is_target_vector(column) or (is_tokens(column) and not (column.varies or is_for_decoder))


def is_tokens(column: Column) -> bool:
    """Whether the column may hold sequences of token ids, or of labels in their place."""
    return (
        names.is_tokens(column.name)
        and not column.is_nested
        and (column.varies or _entry_kind(column) == "i")
    )


def is_target_vector(column: Column) -> bool:
    """Whether the column has labels of one size that are floats, or switches."""
    if column.varies or not names.is_label(column.name) or not (kind := _entry_kind(column)):
        return False
    values = arrays.concatenate(column.values, names.IGNORE)
    are_switches = bool(values.size and np.isin(values, (0, 1)).all())
    return column.name == "label" or kind != "i" or are_switches


def _entry_kind(column: Column) -> str | None:
    """NumPy's letter for the type of the entries, if they are single numbers."""
    try:
        values = arrays.concatenate(column.values, names.IGNORE)
    except (ValueError, OverflowError):
        return None
    kind = "i" if arrays.hides_none(values, column.values) else values.dtype.kind
    return kind if values.ndim == 1 else None


def _has_choices(ids: Column, table: Table) -> bool:
    if ids.outer is None:
        return False
    counts = ids.outer.lengths
    odd = counts != counts[0]
    if odd.any():
        raise ValueError(
            f"{ids.name!r} has {counts[0]} choices in row 0, but row {odd.argmax()} has "
            f"{counts[odd.argmax()]}. To pad the choices too, declare it as Field(None, None)."
        )
    if counts[0] == 1 and all(each.outer for each in table.ids.values()):
        raise ValueError(
            f"Each row of {ids.name!r} has the shape [1, tokens], as return_tensors gives. "
            "Tokenize without return_tensors, or declare Field(None, None) for a single choice."
        )
    return True
