"""`encode_dataset`: Arrow columns for a batch of texts, through `datasets.map`."""

import inspect
import reprlib
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import pyarrow as pa

from extra_tokenizers import compat
from extra_tokenizers.base import ExtraTokenizer
from extra_tokenizers.checkpoint.options import check_no_padding
from extra_tokenizers.containers import as_list
from extra_tokenizers.encoding import given
from extra_tokenizers.encoding.outputs import OWNERS

if TYPE_CHECKING:
    from datasets import Dataset, IterableDataset

Encode: TypeAlias = Callable[[dict[str, Any], int], pa.Table]
"""Takes a batch's columns by name and its first row's number, and gives the new columns."""

_ENCODING_OPTIONS = [
    name
    for name, parameter in inspect.signature(ExtraTokenizer.encode_columns).parameters.items()
    if parameter.kind is parameter.KEYWORD_ONLY
]


def encode_dataset(
    dataset: Any,
    tokenizer: ExtraTokenizer,
    text: str = "text",
    text_pair: str | None = None,
    **options: Any,
) -> Any:
    """Add the tokenizer's columns to a dataset, keeping its other columns and its format.

        dataset = encode_dataset(dataset, tokenizer, "review", truncation=True, num_proc=2)

    With `return_overflowing_tokens=True` there is a row for each window. The other columns repeat,
    and `overflow_to_sample_mapping` gives the window's row in `dataset`.

    Args:
        dataset: A `Dataset`, an `IterableDataset`, or a dict of either from `datasets`.
        text: The column of texts.
        text_pair: The column of second texts, if any.
        **options: Those of `encode_columns`, such as `packed`, where `pinyin` and `pinyin_pair`
            name columns. Any other goes to `map`, such as `num_proc`, `batch_size`,
            `remove_columns` or `load_from_cache_file`.
    """
    if not isinstance(tokenizer, ExtraTokenizer):
        raise TypeError(
            "encode_dataset needs a ChineseBertTokenizer or a DalleBartTokenizer, but got a "
            f"{type(tokenizer).__name__}."
        )
    texts = [text] if text_pair is None else [text, text_pair]
    encoding = take_encoding_options(options)
    readings = take_reading_columns(tokenizer, options)
    encode = partial(_encode_texts, tokenizer, texts, readings, encoding)
    return add_columns(dataset, encode, [*texts, *readings.values()], options)


def take_encoding_options(options: dict[str, Any]) -> dict[str, Any]:
    """Remove the options of `encode_columns` from `options`, and return them."""
    check_no_padding(options)
    return {key: options.pop(key) for key in _ENCODING_OPTIONS if key in options}


def take_reading_columns(tokenizer: Any, options: dict[str, Any]) -> dict[str, str]:
    """Remove options such as `pinyin` from `options`, and return the column that each names."""
    names = sorted(given.option_names(getattr(tokenizer, "_annotators", {})))
    columns = {name: column for name in names if (column := options.pop(name, None)) is not None}
    for name, column in columns.items():
        if not isinstance(column, str):
            raise TypeError(f"{name} must be the name of a column, not a {type(column).__name__}.")
    return columns


def _encode_texts(
    tokenizer: ExtraTokenizer,
    texts: list[str],
    readings: dict[str, str],
    options: dict[str, Any],
    batch: dict[str, Any],
    first_row: int,
) -> pa.Table:
    options = options | {option: batch[name] for option, name in readings.items()}
    return tokenizer._encode_table([(name, batch[name]) for name in texts], options, first_row)


def add_columns(dataset: Any, encode: Encode, needed: list[str], options: dict[str, Any]) -> Any:
    """A dataset, or each split, with what `encode` makes of the `needed` columns added.

    If that has `overflow_to_sample_mapping`, the other columns repeat by it. `options` are `map`'s.
    """
    from datasets import Dataset, IterableDataset  # Slow to import, and needed only here.

    if isinstance(dataset, dict) and all(hasattr(part, "features") for part in dataset.values()):
        return type(dataset)(
            {
                split: add_columns(part, encode, needed, options_for(split, dataset, options))
                for split, part in dataset.items()
            }
        )
    if not isinstance(dataset, Dataset | IterableDataset):
        raise TypeError(f"Expected a dataset from `datasets`, but got a {type(dataset).__name__}.")

    if dataset.column_names is not None:
        check_columns(needed, dataset.column_names)
    added, options = encode({name: [] for name in needed}, 0), dict(options)
    removed = options.pop("remove_columns", None) or []
    removed = [removed] if isinstance(removed, str) else list(removed)
    arguments = {"encode": encode, "needed": needed, "removed": removed}
    options |= {"batched": True, "with_indices": True, "fn_kwargs": arguments}
    if isinstance(dataset, IterableDataset):
        return _map_stream(dataset, added, removed, options)
    return _map_table(dataset, added, removed, options)


def options_for(split: str, splits: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
    """`map`'s options for one split. Those that name its result must not be shared with others."""
    for name in ("cache_file_name", "new_fingerprint"):
        if options.get(name) is not None and len(splits) > 1:
            raise ValueError(
                f"With one {name}, every split could get the first one's rows. Pass "
                "cache_file_names={split: file}, or encode the splits one by one."
            )
    options = dict(options)
    if (files := options.pop("cache_file_names", None)) is not None:
        named = [str(file) for file in files.values() if file is not None]
        if split not in files or len(set(named)) < len(named):
            raise ValueError(f"cache_file_names needs a file of its own for each of {[*splits]}.")
        options["cache_file_name"] = files[split]
    return options


def _map_table(dataset: "Dataset", added: pa.Table, removed: list[str], options: Any) -> Any:
    check_columns(removed, dataset.column_names)
    options = {"batch_size": 4000, "desc": "Encoding"} | options
    encoded = dataset.with_format("arrow").map(_encode_table, **options)
    if len(dataset) == 0:  # `map` calls nothing then.
        encoded = type(dataset)(join(dataset.data.table.slice(0, 0), added, removed))
    layout = dataset.format
    shown = [
        name for name in encoded.column_names if name in (*layout["columns"], *added.schema.names)
    ]
    return encoded.with_format(
        layout["type"],
        None if shown == encoded.column_names else shown,
        layout["output_all_columns"],
        **layout["format_kwargs"],
    )


def _map_stream(
    dataset: "IterableDataset", added: pa.Table, removed: list[str], options: Any
) -> Any:
    from datasets import Features

    if dataset.features is None:  # Arrow would have to guess the other columns' types.
        encoded = dataset.with_format(None).map(_encode_lists, remove_columns=removed, **options)
    else:
        # Not `Schema.empty_table`, which fails on a `Json` feature inside a list.
        no_rows = pa.Table.from_batches([], dataset.features.arrow_schema)
        schema = join(no_rows, added, removed).schema
        known = dataset.features | Features.from_arrow_schema(added.schema)
        options = {"features": Features({name: known[name] for name in schema.names})} | options
        encoded = dataset.with_format("arrow").map(_encode_table, **options)
    return encoded.with_format(compat.stream_format(dataset))


def _encode_table(
    batch: pa.Table, indices: list[int], encode: Encode, needed: list[str], removed: list[str]
) -> pa.Table:
    added = encode({name: batch[name] for name in needed}, indices[0])
    return join(batch, added, removed, indices[0])


def _encode_lists(
    batch: dict[str, Any], indices: list[int], encode: Encode, needed: list[str], removed: list[str]
) -> dict[str, Any]:
    check_columns(needed, [*batch])
    added = encode(batch, indices[0]).to_pydict()
    rows = [row - indices[0] for row in added.get(OWNERS, indices)]
    kept = [name for name in batch if name not in removed]
    return {name: [batch[name][row] for row in rows] for name in kept} | added  # type: ignore[no-any-return]


def join(batch: pa.Table, added: pa.Table, removed: list[str], first_row: int = 0) -> pa.Table:
    """A batch's kept columns, repeated for each window if there are any, and the added ones."""
    dropped = {*removed, *added.column_names}
    kept = batch.select([name for name in batch.column_names if name not in dropped])
    if OWNERS in added.column_names and kept.num_columns:
        kept = kept.take(added[OWNERS].to_numpy() - first_row)
    schema = pa.schema([*kept.schema, *added.schema], kept.schema.metadata)
    return pa.Table.from_arrays([*kept.columns, *added.columns], schema=schema)


def check_not_one_row(rows: Any) -> None:
    """Refuse one row or one text where many are expected."""
    if isinstance(rows, Mapping | str):
        raise TypeError(
            f"Expected one dataset or a list of rows, not a {type(rows).__name__}. For one row, "
            "pass a list: [row]."
        )


def column_of(rows: Any, name: str, first_row: int = 0) -> list[Any]:
    """A column of a dataset, or of a list of rows, which count from `first_row`."""
    check_not_one_row(rows)
    if names := getattr(rows, "column_names", None):
        check_columns([name], names)
        return as_list(rows.with_format(None)[name]) or []
    values = []
    for number, row in enumerate(rows, first_row):
        if not isinstance(row, Mapping) or name not in row:
            raise ValueError(f"Row {number} must be a dict with {name!r}, not {reprlib.repr(row)}.")
        values.append(row[name])
    return values


def check_columns(names: Sequence[str], present: list[str]) -> None:
    """Refuse a dataset that lacks one of the named columns."""
    for name in names:
        if name not in present:
            raise ValueError(f"The dataset has no column {name!r}, only {present}.")
