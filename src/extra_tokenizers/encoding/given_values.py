"""Checking the values that a caller gives for an output: one for each word, or each character."""

from collections.abc import Sequence
from itertools import chain, compress, pairwise

import numpy as np

from extra_tokenizers.encoding.values import ValueType
from extra_tokenizers.utils.batch import Given, Side
from extra_tokenizers.utils.containers import as_list
from extra_tokenizers.utils.ragged import Array, boundaries, lengths_of


def parse(
    value_type: ValueType,
    is_required: bool,
    rows: list[object],
    texts: Sequence[Side],
    option: str,
    first_row: int,
) -> Given:
    """Return the rows' values end to end. None, for a row or a value, keeps the default.

    >>> tags = ValueType("tags", np.dtype("int32"), ())
    >>> given = parse(tags, False, [[5, None], [6]], [["a", "cat"], ["ran"]], "tags", 0)
    >>> given.values.tolist(), given.is_set.tolist(), given.bounds.tolist()
    ([5, 0, 6], [True, False, True], [0, 2, 3])
    """
    lists = [
        row if type(row) is list and len(row) == len(text) else _as_row(row, text, option, number)
        for number, (row, text) in enumerate(zip(rows, texts, strict=True), first_row)
    ]
    bounds = boundaries(lengths_of(lists))
    items = [*chain.from_iterable(lists)]
    try:
        return Given(value_type.check_all(items, option), np.ones(len(items), bool), bounds)
    except ValueError:
        pass  # Some value is None, or is wrong. Going row by row shows which.
    checked = [
        _check_row(value_type, is_required, items[start:end], f"{option}, row {number}")
        for number, (start, end) in enumerate(pairwise(bounds.tolist()), first_row)
    ]
    values, is_set = map(np.concatenate, zip(*checked, strict=True))
    return Given(values, is_set, bounds)


def _as_row(row: object, text: Side, option: str, number: int) -> list[object]:
    items = [None] * len(text) if row is None else as_list(row)
    unit = "characters" if isinstance(text, str) else "words"
    if items is None or len(items) != len(text):
        found = f"a {type(row).__name__}" if items is None else len(items)
        advice = " For one value a word, pass lists of words." if isinstance(text, str) else ""
        raise ValueError(
            f"{option}, row {number}: expected one value for each of the {len(text)} {unit}, but "
            f"got {found}.{advice}"
        )
    return items


def _check_row(
    value_type: ValueType, is_required: bool, items: list[object], place: str
) -> tuple[Array, Array]:
    """Return a row's values, with zeros in place of None, and which of them are set."""
    is_set = np.array([item is not None for item in items], bool)
    if is_required and not is_set.all():
        raise ValueError(f"{place}: a value is missing, and this output has no default.")
    set_values = value_type.check_all([*compress(items, is_set)], place)
    values = np.zeros((len(items), *set_values.shape[1:]), set_values.dtype)
    values[is_set] = set_values
    return values, is_set
