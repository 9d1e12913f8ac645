"""What `predict_entities` and `predict_answers` take as `data`: one row, or many."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from extra_tokenizers import compat
from extra_tokenizers.pinyin.han import count_han
from extra_tokenizers.spans.scripts import count_unspaced
from extra_tokenizers.utils import raw_rows
from extra_tokenizers.utils.containers import as_columns, as_list

_CHINESE_CLAUSE = re.compile(r"\w[，。！？；]|[，。！？；]\w")


def as_rows(data: Any, columns: list[str]) -> tuple[Iterable[Any], bool]:
    """The rows, and whether the caller gave just one. Spans lie in the last of the `columns`."""
    table = as_columns(data)
    if compat.is_map_batch(data) or table is not data:
        raw_rows.check_columns(columns, list(table))
        by_row = zip(*(table[name] for name in columns), strict=True)
        return [dict(zip(columns, values, strict=True)) for values in by_row], False
    if isinstance(data, Mapping):
        _check_is_one_row(data, columns)
    if isinstance(data, str | Mapping):
        return [data], True
    if getattr(data, "column_names", None):
        raw_rows.check_columns(columns, data.column_names)
        return data.select_columns(list(dict.fromkeys(columns))).with_format(None), False
    if hasattr(data, "columns") or not isinstance(data, Iterable):
        raise TypeError(f"Expected one row, a list or a dataset, but got {type(data).__name__}.")
    return data, False


def in_batches(rows: Iterable[Any], columns: list[str], size: int) -> Iterator[dict[str, Any]]:
    """The needed columns, so many rows at a time."""
    remaining = iter(rows)
    first_row = 0
    while batch := list(islice(remaining, size)):
        if len(columns) == 1:  # Then a row may be just its text.
            batch = [row if isinstance(row, Mapping) else {columns[0]: row} for row in batch]
        yield {name: raw_rows.column_of(batch, name, first_row) for name in columns}
        first_row += len(batch)


def _check_is_one_row(data: Mapping[str, Any], columns: list[str]) -> None:
    """A dict of columns, such as `dataset[:2]`, has the form of one row with a list of words."""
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
    """Few words have a space or a comma inside, four Han characters, or many of another script.

    >>> [_is_more_than_a_word(item) for item in ("北京", "U.S.", "。", "我在北京", "I do", "好。")]
    [False, False, False, True, True, True]
    """
    if not isinstance(item, str):
        return as_list(item) is not None
    has_parts = len(item.split()) > 1 or _CHINESE_CLAUSE.search(item) is not None
    return has_parts or count_han(item) >= 4 or count_unspaced(item) >= 10
