"""Settling a field from rows that stand for a whole dataset."""

from typing import Any

import numpy as np

from extra_tokenizers.collators import arrays, names
from extra_tokenizers.collators.layout import Layout
from extra_tokenizers.collators.resolver import Reading, Resolver
from extra_tokenizers.fields import Field
from extra_tokenizers.ragged import lengths_of

_FIXED = ""
_INNER_ITEMS = 256
"""How many items of each sequence are looked at for the next axis."""
_SHOWN_ENTRY = 8


def settle(name: str, resolver: Resolver, leaders: list[Layout], complete: bool) -> Reading | None:
    """What a field is. None if its name says all, or if there is nothing to pad.

    `leaders` are the fields that an axis may follow. Unless the rows are `complete`, a length
    that has not varied yet may still do so.
    """
    rows = resolver.columns[name]
    if not arrays.are_numeric_sequences(rows):
        return None
    named, usual = resolver.by_name(name), resolver.read(name)
    assert usual.field
    if named and names.kind(name) not in (None, "labels"):
        plain_output = name in resolver.ids or (len(usual.field.axes) == 1 and not usual.other)
        return None if plain_output else usual._replace(field=_shown(name, usual.field, resolver))
    if resolver.main and resolver.main.choices is not None and any(usual.field.axes):
        return Reading(_shown(name, usual.field, resolver))

    if named:  # Its name says what it follows, and what it does not.
        leaders = [resolver.ids[axis] for axis in usual.field.axes if axis]
    axes, doubts, entry = _axes(rows, [each for each in leaders if each.name != name])
    if axes[0] == _FIXED and (any(usual.field.axes) or usual.field.points_into or not complete):
        axes[0] = usual.field.axes[0]
    padded = max((depth + 1 for depth, axis in enumerate(axes) if axis != _FIXED), default=0)
    entry, axes = entry[padded:], [axis or None for axis in axes[:padded]]
    field = Field(
        *axes,
        fill=named and named.field and named.field.fill,
        points_into=None if any(axes) else usual.field.points_into,
    )
    field = resolver.with_fill(name, field)
    if entry and not all(map(len, rows)):
        field = _keeping_rank(field, entry)

    other = None
    if doubts and not named:
        depth, leader = doubts[-1] if usual.other is None else doubts[0]
        other = usual.other or Field(*[*axes, *[None] * depth][:depth], leader)
    return Reading(_shown(name, field, resolver), True, other)


def _axes(
    rows: list[Any], leaders: list[Layout]
) -> tuple[list[str | None], list[tuple[int, str]], list[int]]:
    """What each axis follows, those that may follow a field of constant length, and their sizes.

    >>> ids = Layout("input_ids", np.array([1, 2]))
    >>> _axes([[[0, 0, 0]], [[0, 0, 0], [0, 0, 0]]], [ids])
    (['input_ids', ''], [], [2, 3])
    """
    axes: list[str | None] = []
    items, owners, doubts, sizes = rows, np.arange(len(rows)), [], []
    while items and arrays.are_sequences(items):
        lengths = lengths_of(items)
        fitting = (each.name for each in leaders if (each.lengths[owners] == lengths).all())
        leader, varies = next(fitting, None), lengths.min() != lengths.max()
        if leader and not varies:
            doubts.append((len(axes), leader))
        axes.append(leader if varies else _FIXED)
        sizes.append(int(lengths.max()))
        # An array's items are all alike, and so are numbers.
        inner = [item[: 1 if _is_regular(item) else _INNER_ITEMS] for item in items]
        owners = owners.repeat(lengths_of(inner))
        items = [arrays.plain(each) for item in inner for each in item]
    return axes, doubts, sizes


def _is_regular(item: Any) -> bool:
    if isinstance(item, np.ndarray):
        return bool(item.dtype != object)
    return not (len(item) and arrays.is_sequence(arrays.plain(item[0])))


def _keeping_rank(field: Field, entry: list[int]) -> Field:
    """A field whose rank is known even in a batch of nothing but empty lists."""
    if np.prod(entry) > _SHOWN_ENTRY:
        return Field(
            *field.axes, *[None] * len(entry), fill=field.fill, points_into=field.points_into
        )
    fill = np.broadcast_to(field.fill, entry).tolist()
    return Field(*field.axes, fill=fill, points_into=field.points_into)


def _shown(name: str, field: Field, resolver: Resolver) -> Field:
    """The field without a fill that goes without saying."""
    default = names.default_fill(name, resolver.rules.tokenizer, follows=any(field.axes))
    needless = not field.axes or (type(field.fill) is int and field.fill == 0 == default)
    return Field(*field.axes, fill=None if needless else field.fill, points_into=field.points_into)
