"""Padding a batch's columns by their `Field`s."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from extra_tokenizers.collators import arrays, names
from extra_tokenizers.collators.layout import Layout
from extra_tokenizers.collators.rows import Columns
from extra_tokenizers.collators.rules import Rules
from extra_tokenizers.fields import DECLARED, Field
from extra_tokenizers.ragged import Array, as_rows, lengths_of


class _Items(NamedTuple):
    """A field's sequences at one depth, all rows together."""

    values: list[Any]
    rows: Array
    """The row that each comes from."""
    choices: Array
    """The choice that each comes from, numbered through the batch. Without choices, its row."""

    def inner(self, lengths: Array) -> "_Items":
        values = [arrays.plain(item) for value in self.values for item in value]
        return _Items(values, self.rows.repeat(lengths), self.choices.repeat(lengths))

    def owners(self, layout: Layout) -> Array:
        """Which of a layout's sequences each belongs to."""
        return self.rows if layout.choices is None else self.choices


class Padder:
    """One batch. `ids` are its token ids, and `done` the fields that are padded already."""

    def __init__(
        self,
        columns: Columns,
        fields: Mapping[str, Field | None],
        ids: Mapping[str, Layout],
        done: Mapping[str, Array],
        rules: Rules,
    ) -> None:
        self._columns, self._fields, self._done, self._rules = columns, fields, done, rules
        self._ids, self._side = ids, rules.tokenizer.padding_side
        self._widths: dict[str, int] = {}

    def pad(self, name: str, field: Field) -> Array:
        """Take the rows apart axis by axis, then put their entries together again with padding."""
        leaders = [
            None if axis in (None, name) else self._follow(name, axis) for axis in field.axes
        ]
        target = self._follow(name, field.points_into) if field.points_into else None
        everyone = np.arange(len(self._columns[name]))
        items, axes = _Items(self._columns[name], everyone, everyone), []

        if outer := next((x for x in (*leaders, target) if x and x.choices is not None), None):
            assert outer.choices is not None
            lengths = self._measure(name, items, Layout(outer.name, outer.choices), "choices")
            axes.append((lengths, lengths.max()))
            items = items.inner(lengths)._replace(choices=np.arange(lengths.sum()))
            leaders = leaders[1:] if outer is target and leaders[:1] == [None] else leaders
        for depth, leader in enumerate(leaders, 1):
            if depth > 1:
                items = items.inner(axes[-1][0])
            if leader and depth == 1:
                items = _fold(name, items, leader)
            lengths = self._measure(name, items, leader, "tokens")
            if leader is None and name in self._ids and depth == len(leaders):
                leader = self._ids[name]
            axes.append((lengths, self.width(leader) if leader else lengths.max(initial=0)))

        if not leaders:
            items = items._replace(values=[[value] for value in _present(name, items)])
        values = self._entries(name, items, field)
        if target and self._side == "left" and self._rules.pads:
            shifts = (self.width(target) - target.lengths)[items.owners(target)]
            shifts = shifts.repeat(lengths_of(items.values)).reshape(-1, *[1] * (values.ndim - 1))
            values = np.where(values < 0, values, values + shifts)
        for lengths, width in reversed(axes):
            if self._rules.pads:
                values = arrays.pad(values, lengths, width, field.fill, self._side)
            else:
                values = as_rows(values, lengths)
        return values

    def width(self, layout: Layout) -> int:
        """How long a field that others follow is after padding."""
        if (name := layout.name) not in self._widths:
            # `padding`, `max_length` and the multiple are for the main ids, if there are any.
            ruled = name == self._rules.main or self._rules.main not in self._ids
            stacked = (field := self._fields.get(name)) and not field.axes
            if name in self._done and self._done[name].ndim > 1:
                self._widths[name] = self._done[name].shape[1]
            elif name in self._ids and ruled and self._rules.pads and not stacked:
                self._widths[name] = self._rules.width(layout)
            else:
                self._widths[name] = layout.lengths.max(initial=0)
        return self._widths[name]

    def _follow(self, name: str, leader: Any) -> Layout:
        """The layout of a field that `name` follows, or of whichever field that one follows."""
        seen = [name]
        while leader not in seen:
            if leader not in self._columns:
                raise ValueError(
                    f"{seen[-1]!r} is declared to follow {leader!r}, but the rows have only "
                    f"{list(self._columns)}."
                )
            seen.append(leader)
            field = self._fields.get(leader)
            if not (field and field.axes and field.axes[0] not in (None, leader)):
                break
            leader = field.axes[0]
        else:
            if len(seen) > 1:
                raise ValueError(f"The declarations of {seen} follow each other in a circle.")
        return self._ids.get(leader) or Layout.of(leader, self._columns[leader])

    def _measure(self, name: str, items: _Items, leader: Layout | None, unit: str) -> Array:
        """The sequences' lengths, which must be those of the leader if there is one."""
        expected = leader.lengths[items.owners(leader)] if leader else None
        if arrays.are_sequences(items.values):
            lengths = lengths_of(items.values)
            if expected is None or (lengths == expected).all():
                return lengths
        for index, value in enumerate(items.values):
            size = len(value) if arrays.is_sequence(value) else None
            if size is None or (expected is not None and size != expected[index]):
                break
        found = f"the value {value!r}" if size is None else f"{size} entries"
        wanted = "it is declared to have a sequence"
        if leader and expected is not None:
            unit = unit if leader.name in self._ids else "entries"
            wanted = f"{leader.name!r} has {expected[index]} {unit}"
        raise ValueError(f"{name!r} has {found} in row {items.rows[index]}, but {wanted} there.")

    def _entries(self, name: str, items: _Items, field: Field) -> Array:
        """What lies inside the padded axes, end to end."""
        shape = names.entry_shape(name) if field.axes else None
        try:
            values = arrays.concatenate(items.values, field.fill)
        except ValueError:
            values = None
        if values is not None and not len(values):
            return _no_entries(self._columns[name], items.values, field, shape)
        if values is None or (shape and values.shape[1:] != shape):
            cause = arrays.describe_odd_entry(items.values, items.rows, shape)
            advice = "" if shape else " Each axis that varies must be declared in its Field."
            raise ValueError(f"Cannot pad {name!r}: {cause}.{advice}")
        if names.kind(name) == "word_ids" and values.dtype.kind == "f":
            # A dataset in NumPy or torch format has turned each None into NaN.
            return np.nan_to_num(values, nan=field.fill).astype(np.int64)
        return values


def _present(name: str, items: _Items) -> list[Any]:
    for row, value in zip(items.rows, items.values, strict=True):
        if value is None:
            raise ValueError(f"{name!r} is None in row {row}, but is declared to hold numbers.")
    return items.values


def _fold(name: str, items: _Items, leader: Layout) -> _Items:
    """A tokenizer's extra output as an entry for each token, if it is flat or packed."""
    if (field := DECLARED.get(names.kind(name) or "")) is None:
        return items
    if all(getattr(value, "ndim", 0) == 2 for value in items.values):
        return items
    values = [field.unpack(name, value) for value in items.values]
    for index, length in enumerate(leader.lengths[items.owners(leader)].tolist()):
        if arrays.is_sequence(values[index]):
            values[index] = field.fold(values[index], length)
    return items._replace(values=values)


def _no_entries(
    rows: list[Any], sequences: list[Any], field: Field, shape: tuple[int, ...] | None
) -> Array:
    """An empty array of entries. An empty array among the rows, or else the fill, tells of what."""
    for values, depth in ((sequences, 1), (rows, len(field.axes))):
        for value in values:
            if isinstance(value, np.ndarray) and value.ndim > depth:
                return arrays.concatenate([np.zeros((1, *value.shape[depth:]), value.dtype)], 0)[:0]
    return arrays.concatenate([[np.broadcast_to(field.fill, shape or np.shape(field.fill))]], 0)[:0]
