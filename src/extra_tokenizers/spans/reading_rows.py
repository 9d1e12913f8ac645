"""What the `predict_` functions take as `data`: one row, or many."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from itertools import chain, islice
from typing import Any, NamedTuple, TypeAlias

from extra_tokenizers import compat
from extra_tokenizers.pinyin.han import count_han
from extra_tokenizers.spans.scripts import count_unspaced
from extra_tokenizers.utils import raw_rows
from extra_tokenizers.utils.containers import as_columns, as_list

_CHINESE_CLAUSE = re.compile(r"\w[，。！？；]|[，。！？；]\w")
_ROWS_THAT_SHOW_THE_FORM = 32

Columns: TypeAlias = dict[str, list[Any]]
"""Some rows, by column."""


class GivenRows(NamedTuple):
    """The caller's data as rows. A row is a dict, or just its text."""

    rows: Iterable[object]
    is_single: bool = False
    """Whether the caller gave one row alone, and so expects one result."""

    @property
    def total(self) -> int | None:
        """The number of rows, unless they are a stream."""
        return len(self.rows) if isinstance(self.rows, Sized) else None


def as_rows(data: Any, columns: list[str], optional: Sequence[str] = ()) -> GivenRows:
    """Read `data` as rows that have these columns. The last of the `columns` holds the text."""
    table = as_columns(data)
    if compat.is_map_batch(data) or table is not data:
        names = _columns_to_read(list(table), columns, optional)
        by_row = zip(*(table[name] for name in names), strict=True)
        return GivenRows([dict(zip(names, values, strict=True)) for values in by_row])
    if isinstance(data, Mapping):
        _check_is_one_row(data, columns)
    if isinstance(data, str | Mapping):
        return GivenRows([data], is_single=True)
    if getattr(data, "column_names", None):
        names = _columns_to_read(data.column_names, columns, optional)
        return GivenRows(data.select_columns(names).with_format(None))
    if hasattr(data, "columns") or not isinstance(data, Iterable):
        raise TypeError(f"Expected one row, a list or a dataset, but got {type(data).__name__}.")
    return GivenRows(data)


def with_pairs_as_rows(rows: Iterable[object], text: str, text_pair: str) -> Iterator[object]:
    """Turn each tuple of two texts into a row. Refuse lists of two, which could also be words.

    >>> list(with_pairs_as_rows([("a", "b"), "c"], "first", "second"))
    [{'first': 'a', 'second': 'b'}, 'c']
    """
    ambiguous = (
        "A list of two may be a pair of texts or a text of two words. Give a pair as a tuple, and "
        f"words as a row: {{{text!r}: words}}."
    )
    if isinstance(rows, tuple) and len(rows) == 2 and isinstance(rows[0], str):
        raise ValueError(
            "A tuple of two may be one pair or two texts. Give a pair as [(first, second)], and "
            "several texts as a list."
        )
    remaining = iter(rows)
    first_rows = list(islice(remaining, _ROWS_THAT_SHOW_THE_FORM))
    if first_rows and all(map(_is_list_of_two, first_rows)):
        raise ValueError(ambiguous)
    for number, row in enumerate(chain(first_rows, remaining)):
        if isinstance(row, tuple):
            if len(row) != 2:
                raise ValueError(
                    f"Row {number} is a tuple of {len(row)}, but a pair has two texts."
                )
            yield {text: row[0], text_pair: row[1]}
        elif _is_list_of_two(row) and all(map(_is_more_than_a_word, as_list(row) or ())):
            raise ValueError(f"Row {number}: {ambiguous}")
        else:
            yield row


def in_chunks(
    rows: Iterable[object], size: int, columns: list[str], optional: Sequence[str] = ()
) -> Iterator[Columns]:
    """Yield these columns for `size` rows at a time. A row that lacks an optional one has None."""
    remaining = iter(rows)
    first_row = 0
    while given := list(islice(remaining, size)):
        chunk: list[Any] = given
        if len(columns) == 1:  # Then a row may be just its text.
            chunk = [row if isinstance(row, Mapping) else {columns[0]: row} for row in chunk]
        required = {name: raw_rows.column_of(chunk, name, first_row) for name in columns}
        yield required | {name: [row.get(name) for row in chunk] for name in optional}
        first_row += len(chunk)


def _columns_to_read(present: list[str], columns: list[str], optional: Sequence[str]) -> list[str]:
    raw_rows.check_columns(columns, present)
    return [name for name in present if name in columns or name in optional]


def _is_list_of_two(row: object) -> bool:
    return not isinstance(row, tuple) and len(as_list(row) or ()) == 2


def _check_is_one_row(data: Mapping[str, Any], columns: list[str]) -> None:
    """Refuse a dict of columns, such as `dataset[:2]`. It looks like a row with a list of words."""
    name = columns[-1]
    items = as_list(data.get(name))
    if not items or any(as_list(value) is None for value in data.values()):
        return
    if 2 * sum(map(_is_more_than_a_word, items)) >= len(items):
        raise ValueError(
            f"data[{name!r}] seems to hold several texts, but a dict is read as one row. For "
            "several, pass a list of rows or a Dataset, such as Dataset.from_dict(data) or "
            "dataset.select(range(2)). If these are one text's words, pass [data]."
        )


def _is_more_than_a_word(item: object) -> bool:
    """Guess whether an item is a text of its own.

    Few words have a space or a comma inside, four Han characters, or many of another script.

    >>> [_is_more_than_a_word(item) for item in ("北京", "U.S.", "。", "我在北京", "I do", "好。")]
    [False, False, False, True, True, True]
    """
    if not isinstance(item, str):
        return as_list(item) is not None
    has_parts = len(item.split()) > 1 or _CHINESE_CLAUSE.search(item) is not None
    return has_parts or count_han(item) >= 4 or count_unspaced(item) >= 10
