"""Running a span encoder over a dataset, a stream or a list, and warning of what it has mended."""

import inspect
import warnings
from collections.abc import Callable
from typing import Any

import pyarrow as pa

from extra_tokenizers import dataset
from extra_tokenizers.encoding import outputs

NOTE = "note: "
"""Starts the name of a column of counts. The rest of the name is the warning about them."""
_BATCH_SIZE = 1000


def encode_all(
    data: Any, encoder: Callable[[Any], dataset.Encode], used: list[str], options: dict[str, Any]
) -> Any:
    """The windows of a dataset, each split or a list, in place of the `used` columns.

    `encoder` takes a dataset's features, if it has any, and gives what encodes its batches.
    """
    removed = options.pop("remove_columns", None) or []
    removed = [*dict.fromkeys([*used, *([removed] if isinstance(removed, str) else removed)])]
    options, notes = options | {"remove_columns": removed}, _Notes()
    if isinstance(data, dict):
        result = type(data)(
            {
                split: _encode_split(
                    part, encoder, used, dataset.options_for(split, data, options), notes, split
                )
                for split, part in data.items()
            }
        )
    else:
        result = _encode_split(data, encoder, used, options, notes)
    notes.warn()
    return result


def _encode_split(
    data: Any, encoder: Any, used: list[str], options: Any, notes: "_Notes", split: str = ""
) -> Any:
    from datasets import Dataset, IterableDataset  # Slow to import, and needed only here.

    encode = encoder(getattr(data, "features", None) or {})
    if isinstance(data, IterableDataset):
        return dataset.add_columns(data, _StreamEncoder(encode), used, options)
    if isinstance(data, list):
        inspect.signature(Dataset.map).bind(None, **options)  # Refuses a misspelled option.
        result = Dataset(_encode_list(data, encode, used, options["remove_columns"]))
    else:
        result = dataset.add_columns(data, encode, used, {"batch_size": _BATCH_SIZE} | options)
    return result.remove_columns(notes.add(result.data.table, split))


def _encode_list(rows: list[Any], encode: Any, used: list[str], removed: list[str]) -> pa.Table:
    """The used columns do not go through Arrow, which would refuse a bad row without naming it."""
    batch = {name: dataset.column_of(rows, name) for name in used}
    added = [
        encode({name: values[at : at + _BATCH_SIZE] for name, values in batch.items()}, at)
        for at in range(0, len(rows) or 1, _BATCH_SIZE)
    ]
    others = dict.fromkeys(name for row in rows for name in row if name not in removed)
    kept = pa.table({name: [row.get(name) for row in rows] for name in others})
    return dataset.join(kept, pa.concat_tables(added), [])


class _Notes:
    """Counts of what was mended. They travel as columns, through `map`'s processes and cache."""

    def __init__(self) -> None:
        self._found: dict[str, tuple[int, str]] = {}

    def add(self, table: pa.Table, split: str = "") -> list[str]:
        """Count a table's notes, and return their columns."""
        names = [name for name in table.column_names if name.startswith(NOTE)]
        for name in names:
            if (counts := table[name].to_numpy()).any():
                row = table[outputs.OWNERS][int((counts > 0).argmax())]
                place = f"row {row} of {split}" if split else f"row {row}"
                total, place = self._found.get(name, (0, place))
                self._found[name] = total + int(counts.sum()), place
        return names

    def warn(self, scope: str = "") -> bool:
        lines = [
            f"{name.removeprefix(NOTE)}: {total:,}{scope}, the first in {place}."
            for name, (total, place) in self._found.items()
        ]
        if lines:
            warnings.warn(" ".join(lines), stacklevel=4)
        return bool(lines)


class _StreamEncoder:
    """Encodes a stream, which has no total to report: it warns of the first batch with notes."""

    def __init__(self, encode: dataset.Encode) -> None:
        self._encode, self._warned = encode, False

    def __call__(self, batch: dict[str, Any], first_row: int) -> pa.Table:
        table, notes = self._encode(batch, first_row), _Notes()
        names = notes.add(table)
        self._warned = self._warned or notes.warn(" so far")
        return table.drop_columns(names)
