"""`infer`: a column's `Field`, by a declaration, then by its name, then by its lengths."""

from typing import NamedTuple

import numpy as np

from extra_tokenizers.collators import arrays, names
from extra_tokenizers.collators.columns import Column, Table
from extra_tokenizers.fields import Field, changed


class InferredField(NamedTuple):
    """What a column is taken for."""

    field: Field | None
    """None for values that are not numbers, which are passed on as they are."""
    by_lengths: bool = False
    other: Field | None = None
    """What it might as well be, if the lengths cannot tell."""


def infer(column: Column, table: Table, static: bool = False) -> InferredField:
    """The column's field, with its fill. `static` says that token ids get one fixed length."""
    field, by_lengths, other = (
        by_declaration(column, table, static)
        or by_name(column, table, static)
        or _by_lengths(column, table, static)
    )
    field, other = (each and with_fill(column.name, each, table) for each in (field, other))
    return InferredField(field, by_lengths, other)


def with_fill(name: str, field: Field, table: Table) -> Field:
    """The field with the fill that is declared, or else its own, or else its name's."""
    fills = getattr(table.fields.get(name), "fill", None), table.pad_values.get(name), field.fill
    fill = next((fill for fill in fills if fill is not None), None)
    if fill is None:
        fill = names.default_fill(name, table.tokenizer, follows=any(field.axes))
    return changed(field, fill=fill)


def by_declaration(column: Column, table: Table, static: bool = False) -> InferredField | None:
    if (name := column.name) in table.fields:
        return InferredField(None if table.fields[name].dtype is object else table.fields[name])
    if name not in table.per_token or name == table.main_name:
        return None
    if not table.per_token[name]:
        return InferredField(_not_per_token(column, table, static))
    leader = None if table.main else names.leader(name, table.ids, table.main_name)
    return InferredField(Field(leader or table.main_name))


def by_name(column: Column, table: Table, static: bool = False) -> InferredField | None:
    if ids := table.ids.get(name := column.name):
        return InferredField(Field(None, None) if _has_choices(ids, table) else Field(None))
    if name in names.NEVER_PER_TOKEN:
        return InferredField(_not_per_token(column, table, static))
    if name in names.LABELS and (targets := table.ids.get("decoder_input_ids")):
        own = None if column.follows(targets) else _not_per_token(column, table, static)
        return InferredField(Field(targets.name) if column.follows(targets) else own)
    if (ids := table.ids.get(names.leader(name, table.ids, table.main_name) or "")) is None:
        return None
    kind, per_token = names.kind(name), Field(ids.name)
    if kind == "labels":
        return InferredField(Field(ids.name, fill=names.IGNORE)) if column.follows(ids) else None
    if kind == "attention_mask" and column.follows_inside(ids) and column.follows(ids):
        return InferredField(Field(ids.name, ids.name))
    if name == "attention_mask" and getattr(column.values[0], "ndim", 1) > 1 + ids.depth:
        return InferredField(Field(None))  # Any other pattern is stacked, as transformers does.
    if kind == "position_ids" and column.follows_inside(ids):
        stacked, is_square = Field(None, ids.name), column.follows(ids)
        return InferredField(per_token, True, stacked) if is_square else InferredField(stacked)
    return InferredField(per_token)


def _by_lengths(column: Column, table: Table, static: bool) -> InferredField:
    name, main, own = column.name, table.main, _not_per_token(column, table, static)
    if main is None or own is None or not column.has_sequences:
        return InferredField(own)
    entry = names.entry_shape(name)
    if not (column.follows(main) or (entry and column.follows(main, *entry))):
        may_be_fixed = static and own.axes and is_tokens(column) and not column.varies
        return InferredField(own, True, Field() if may_be_fixed else None)
    per_token = Field(main.name)
    if main.outer or main.varies:
        return InferredField(per_token, True)
    # Equal lengths could be chance, so go by what such a field usually is.
    if name == "label" or (names.is_label(name) and _entry_kind(column) in ("f", "b")):
        return InferredField(own, True, per_token)
    is_grid = column.follows_inside(main) and name not in names.POSITIONS
    return InferredField(per_token, True, Field(main.name, main.name) if is_grid else own)


def _not_per_token(column: Column, table: Table, static: bool) -> Field | None:
    if column.is_numeric:
        axes = () if static and is_target_vector(column) else (None,)
    elif arrays.are_numbers(column.name, column.values):
        axes = ()
    else:
        return None
    if column.name not in names.POSITIONS or (main := table.main) is None:
        return Field(*axes)
    if main.outer and not column.follows(main.outer):
        return Field(*axes)  # Nothing says which choice they are in.
    return Field(*axes, points_into=main.name)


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
    if (odd := counts != counts[0]).any():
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


def cannot_tell(path: tuple[str, ...], field: Field, other: Field) -> str:
    """The message for a field whose lengths fit two `Field`s."""
    return (
        f"The lengths cannot tell how to pad {'.'.join(path)!r}, so it is taken for {field!r}. "
        f"Declare it with {declaration(path, field)} or {declaration(path, other)}"
    )


def offer_concat(column: Column, table: Table) -> str | None:
    """The message for undeclared images, or their patches, of which rows have different numbers."""
    name, path = column.name, (*table.path, column.name)
    if not name.startswith("pixel_values") or name in table.declared_names():
        return None
    if not (column.is_numeric and column.is_nested and column.varies):
        return None
    return (
        f"The rows of {name!r} differ in length, and are padded. A model that wants them end to "
        f"end needs {declaration(path, Field(concat=True))}. To pad, declare Field(None)."
    )


def declaration(path: tuple[str, ...], field: Field) -> str:
    """The argument to paste.

    >>> declaration(("query", "tags"), Field(None))
    "fields={'query': {'tags': Field(None)}}"
    """
    return "fields=" + "".join(f"{{{name!r}: " for name in path) + repr(field) + "}" * len(path)
