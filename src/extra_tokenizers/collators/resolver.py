"""Resolving each name to a `Field`: by a declaration, then its name, then its lengths."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from extra_tokenizers.collators import arrays, names
from extra_tokenizers.collators.layout import Layout
from extra_tokenizers.collators.rows import Columns
from extra_tokenizers.collators.rules import Rules
from extra_tokenizers.fields import Field


@dataclass
class Declarations:
    """What the user has said of the fields, at one level of nesting."""

    fields: dict[str, Any] = field(default_factory=dict)
    pad_values: dict[str, Any] = field(default_factory=dict)
    per_token: dict[str, bool] = field(default_factory=dict)

    @classmethod
    def of(cls, *settings: Mapping[str, Any] | None) -> Self:
        return cls(*map(names.with_aliases, settings))

    def names(self) -> set[str]:
        return {*self.fields, *self.pad_values, *self.per_token}

    def absent_from(self, present: set[str]) -> list[str]:
        """The declared names that the rows lack. `labels` and its aliases count as one."""
        absent = self.names() - present
        if "labels" in self.names():
            absent -= {*names.LABEL_ALIASES}
            absent -= {"labels"} if present.intersection(names.LABEL_ALIASES) else set()
        return sorted(absent)


class Reading(NamedTuple):
    """What a field is taken for."""

    field: Field | None
    """None for values that are not numbers, which are passed on as they are."""
    by_lengths: bool = False
    other: Field | None = None
    """What it might as well be, if the lengths cannot tell."""


class Resolver:
    """One batch's columns, and the token ids among them."""

    def __init__(self, columns: Columns, rules: Rules, declared: Declarations) -> None:
        self.columns, self.rules, self.declared = columns, rules, declared
        self.ids = {
            name: Layout.of(name, rows, may_have_choices=rules.is_text or name != rules.main)
            for name, rows in columns.items()
            if name == rules.main
            or (names.kind(name) == "input_ids" and arrays.are_numeric_sequences(rows))
        }
        self.main = self.ids.get(rules.main)

    def is_nested(self, name: str) -> bool:
        """Whether a field is an encoding of its own. Beside plain ids, it must be declared."""
        if name in self.declared.fields:
            return isinstance(self.declared.fields[name], Mapping)
        return self.main is None and all(
            isinstance(row, Mapping) and any(names.kind(str(key)) == "input_ids" for key in row)
            for row in self.columns[name]
        )

    def read(self, name: str) -> Reading:
        """What the field is, with its fill."""
        reading = self.by_declaration(name) or self.by_name(name) or self.by_lengths(name)
        field, by_lengths, other = reading
        field, other = (each and self.with_fill(name, each) for each in (field, other))
        return Reading(field, by_lengths, other)

    def with_fill(self, name: str, field: Field) -> Field:
        """The field with the fill that is declared, or else its own, or else its name's."""
        declared = getattr(self.declared.fields.get(name), "fill", None)
        fills = declared, self.declared.pad_values.get(name), field.fill
        fill = next((fill for fill in fills if fill is not None), None)
        if fill is None:
            fill = names.default_fill(name, self.rules.tokenizer, follows=any(field.axes))
        return Field(*field.axes, fill=fill, points_into=field.points_into)

    def by_declaration(self, name: str) -> Reading | None:
        if name in self.declared.fields:
            return Reading(self.declared.fields[name])
        if name not in self.declared.per_token or name == self.rules.main:
            return None
        if not self.declared.per_token[name]:
            return Reading(self._not_per_token(name))
        return Reading(Field(self._leader(name) if self.main is None else self.main.name))

    def by_name(self, name: str) -> Reading | None:
        rows = self.columns[name]
        if ids := self.ids.get(name):
            _check_same_choices(ids)
            return Reading(Field(None) if ids.choices is None else Field(None, None))
        if name in names.NEVER_PER_TOKEN:
            return Reading(self._not_per_token(name))
        if name in ("labels", *names.LABEL_ALIASES) and "decoder_input_ids" in self.ids:
            targets = self.ids["decoder_input_ids"]
            return Reading(
                Field(targets.name) if targets.matches(rows) else self._not_per_token(name)
            )
        if (ids := self.ids.get(names.leader(name, self.ids, self.rules.main) or "")) is None:
            return None
        kind, per_token = names.kind(name), Field(ids.name)
        if kind == "labels":
            return Reading(Field(ids.name, fill=names.IGNORE)) if ids.matches(rows) else None
        if kind == "attention_mask" and ids.matches_inside(rows) and ids.matches(rows):
            return Reading(Field(ids.name, ids.name))
        if name == "attention_mask" and getattr(rows[0], "ndim", 1) > 1 + (ids.choices is not None):
            return Reading(Field(None))  # Any other pattern is stacked, as transformers does.
        if kind == "position_ids" and ids.matches_inside(rows):
            stacked = Field(None, ids.name)
            return Reading(per_token, True, stacked) if ids.matches(rows) else Reading(stacked)
        return Reading(per_token)

    def by_lengths(self, name: str) -> Reading:
        rows, main, own = self.columns[name], self.main, self._not_per_token(name)
        if main is None or own is None or not own.axes:
            return Reading(own)
        entry = names.entry_shape(name)
        if not (main.matches(rows) or (entry and main.matches(rows, *entry))):
            return Reading(own, True)
        per_token = Field(main.name)
        if main.varies:
            return Reading(per_token, True)
        # Equal lengths could be chance, so go by what such a field usually is.
        if name == "label" or (names.is_label(name) and _is_target_vector(rows)):
            return Reading(own, True, per_token)
        is_grid = main.matches_inside(rows) and name not in names.POSITIONS
        return Reading(per_token, True, Field(main.name, main.name) if is_grid else own)

    def _not_per_token(self, name: str) -> Field | None:
        rows, main = self.columns[name], self.main
        if arrays.are_numeric_sequences(rows):
            axes: tuple[None, ...] = (None,)
        elif arrays.are_numbers(name, rows):
            axes = ()
        else:
            return None
        if name not in names.POSITIONS or main is None:
            return Field(*axes)
        if main.choices is not None and not Layout(name, main.choices).matches(rows):
            return Field(*axes)  # Nothing says which choice they are in.
        return Field(*axes, points_into=main.name)

    def _leader(self, name: str) -> str:
        return names.leader(name, self.ids, self.rules.main) or self.rules.main


def _is_target_vector(rows: list[Any]) -> bool:
    """Whether labels are single floats or booleans, as multi-label and regression targets are."""
    try:
        values = arrays.concatenate(rows, names.IGNORE)
    except ValueError:
        return False
    return values.ndim == 1 and values.dtype.kind != "i"


def _check_same_choices(ids: Layout) -> None:
    if ids.choices is not None and (odd := ids.choices != ids.choices[0]).any():
        raise ValueError(
            f"{ids.name!r} has {ids.choices[0]} choices in row 0, but row {odd.argmax()} has "
            f"{ids.choices[odd.argmax()]}. To pad the choices too, declare it as Field(None, None)."
        )
