"""From the rows that a collator is given to columns of lists and arrays."""

from collections.abc import Mapping
from itertools import chain
from typing import Any, TypeAlias

from extra_tokenizers.collators import arrays, names
from extra_tokenizers.containers import as_columns
from extra_tokenizers.fields import DECLARED

Columns: TypeAlias = dict[str, list[Any]]


def read_columns(features: Any) -> Columns:
    """The rows' values by field, as given. Every row must have the same fields."""
    features = as_columns(features)
    if isinstance(features, Mapping):  # A slice of a dataset, or what a tokenizer returns.
        columns = {name: list(values) for name, values in features.items()}
        sizes = {name: len(values) for name, values in columns.items()}
        if len(set(sizes.values())) > 1:
            raise ValueError(f"The fields of the batch differ in their number of rows: {sizes}.")
    else:
        keys = dict.fromkeys(chain.from_iterable(features))
        for index, row in enumerate(features):
            if len(row) != len(keys):
                missing = ", ".join(repr(name) for name in keys if name not in row)
                raise ValueError(
                    f"{missing} is missing from row {index}, which has {len(row)} of the "
                    f"{len(keys)} fields in this batch of {len(features)} rows."
                )
        columns = {name: [row[name] for row in features] for name in keys}
    if not any(columns.values()):
        raise ValueError("The batch is empty: it has 0 rows, and needs at least 1.")
    return columns


def tidy(columns: Columns) -> Columns:
    """Tensors and packed rows as arrays, and without a label that is None in every row."""
    tidied, packable = {}, DECLARED
    for name, rows in columns.items():
        if names.is_label(name) and any(absent := [row is None for row in rows]):
            if all(absent):
                continue
            raise ValueError(
                f"{name!r} is None in row {absent.index(True)}, but not in row "
                f"{absent.index(False)}. Label every row or none, or use -100 for no label."
            )
        is_plain = {list, int, bytes}.issuperset(map(type, rows))
        tidied[name] = rows if is_plain else [*map(arrays.plain, rows)]
        if field := packable.get(names.kind(name) or ""):
            tidied[name] = [field.unpack(name, row) for row in tidied[name]]
    return tidied
