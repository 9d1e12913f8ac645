"""Reading a column of the user's rows, whether they are a dataset, a stream or a list."""

import reprlib
from collections.abc import Mapping, Sequence
from typing import Any

from extra_tokenizers.utils.aliases import Split
from extra_tokenizers.utils.containers import as_list


def check_not_one_row(rows: object) -> None:
    """Refuse one row or one text where many are expected."""
    if isinstance(rows, Mapping | str):
        raise TypeError(
            f"Expected one dataset or a list of rows, not a {type(rows).__name__}. For one row, "
            "pass a list: [row]."
        )


def column_of(rows: Split, name: str, first_row: int = 0, optional: bool = False) -> list[Any]:
    """A column of a dataset, or of a list of rows, which count from `first_row`.

    If it is `optional`, a row that lacks it has None. But some row must have it.
    """
    check_not_one_row(rows)
    if getattr(rows, "column_names", None):
        dataset: Any = rows
        check_columns([name], dataset.column_names)
        values = as_list(dataset.with_format(None)[name]) or []
    else:
        values = []
        for number, row in enumerate(rows, first_row):
            if not (isinstance(row, Mapping) and (optional or name in row)):
                found = reprlib.repr(row)
                raise ValueError(f"Row {number} must be a dict with {name!r}, not {found}.")
            values.append(row.get(name))
    if optional:
        check_some_row_has(name, sum(value is None for value in values), len(values))
    return values


def check_some_row_has(name: str, missing_count: int, row_count: int) -> None:
    """Refuse an optional column that is missing from every row. Its name is probably wrong."""
    if 0 < row_count == missing_count:
        raise ValueError(f"No row has a value for {name!r}. Is that the column's name?")


def check_columns(names: Sequence[str], present: list[str]) -> None:
    """Refuse a dataset that lacks one of the named columns."""
    for name in names:
        if name not in present:
            raise ValueError(f"The dataset has no column {name!r}, only {present}.")


def column_if_any(rows: Split, name: str) -> list[Any] | None:
    """A column that the rows need not have, with None for a row that lacks it."""
    column_names = getattr(rows, "column_names", None)
    if column_names:
        return column_of(rows, name) if name in column_names else None
    return [row.get(name) if isinstance(row, Mapping) else None for row in rows]
