"""`encode_dataset`: `encode_columns` through `datasets.map`."""

from typing import TYPE_CHECKING, Any

import pyarrow as pa

from extra_tokenizers import compat
from extra_tokenizers.base import ExtraTokenizer
from extra_tokenizers.inputs import check_column

if TYPE_CHECKING:
    from datasets import Dataset, IterableDataset

_ENCODING_OPTIONS = (
    "truncation",
    "max_length",
    "add_special_tokens",
    "return_token_type_ids",
    "return_attention_mask",
    "packed",
)


def encode_dataset(
    dataset: Any,
    tokenizer: ExtraTokenizer,
    text: str = "text",
    text_pair: str | None = None,
    **options: Any,
) -> Any:
    """Add the tokenizer's columns to a dataset, keeping its other columns and its format.

        dataset = encode_dataset(dataset, tokenizer, "review", truncation=True, num_proc=2)

    Args:
        dataset: A `Dataset`, an `IterableDataset`, or a dict of either from `datasets`.
        text: The column of texts.
        text_pair: The column of second texts, if any.
        **options: Those of `encode_columns`, such as `packed`. Any other goes to `map`, such as
            `num_proc`, `batch_size`, `remove_columns` or `load_from_cache_file`.
    """
    from datasets import Dataset, IterableDataset  # Slow to import, and needed only here.

    if not isinstance(tokenizer, ExtraTokenizer):
        raise TypeError(
            "encode_dataset needs a ChineseBertTokenizer or a DalleBartTokenizer, but got a "
            f"{type(tokenizer).__name__}."
        )
    if isinstance(dataset, dict):
        return type(dataset)(
            {
                split: encode_dataset(part, tokenizer, text, text_pair, **options)
                for split, part in dataset.items()
            }
        )
    if not isinstance(dataset, Dataset | IterableDataset):
        raise TypeError(f"Expected a dataset from `datasets`, but got a {type(dataset).__name__}.")

    names = [text] if text_pair is None else [text, text_pair]
    if dataset.column_names is not None:
        _check_columns(names, dataset.column_names)
    encoding = {key: options.pop(key) for key in _ENCODING_OPTIONS if key in options}
    added = tokenizer.encode_columns(*[[] for _ in names], **encoding)
    removed = options.pop("remove_columns", None) or []
    removed = [removed] if isinstance(removed, str) else list(removed)
    arguments = {"tokenizer": tokenizer, "names": names, "removed": removed, "options": encoding}
    options |= {"batched": True, "with_indices": True, "fn_kwargs": arguments}
    if isinstance(dataset, IterableDataset):
        return _map_stream(dataset, added, removed, options)
    return _map_table(dataset, added, removed, options)


def _map_table(dataset: "Dataset", added: pa.Table, removed: list[str], options: Any) -> Any:
    _check_columns(removed, dataset.column_names)
    options = {"batch_size": 4000, "desc": "Encoding"} | options
    encoded = dataset.with_format("arrow").map(_encode_batch, **options)
    if len(dataset) == 0:  # `map` calls nothing then.
        encoded = type(dataset)(_join(dataset.data.table.slice(0, 0), added, removed))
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

    if dataset.features is not None:
        schema = _join(dataset.features.arrow_schema.empty_table(), added, removed).schema
        known = dataset.features | Features.from_arrow_schema(added.schema)
        options = {"features": Features({name: known[name] for name in schema.names})} | options
    encoded = dataset.with_format("arrow").map(_encode_batch, **options)
    return encoded.with_format(compat.stream_format(dataset))


def _encode_batch(
    batch: pa.Table,
    indices: list[int],
    tokenizer: ExtraTokenizer,
    names: list[str],
    removed: list[str],
    options: dict[str, Any],
) -> pa.Table:
    _check_columns(names, batch.column_names)
    try:
        added = tokenizer.encode_columns(*(batch[name] for name in names), **options)
    except (TypeError, ValueError):
        for name in names:  # Name a bad row by its place in the dataset, not in the batch.
            check_column(batch[name], tokenizer.max_text_chars, name, first_row=indices[0])
        raise
    return _join(batch, added, removed)


def _join(batch: pa.Table, added: pa.Table, removed: list[str]) -> pa.Table:
    dropped = {*removed, *added.column_names}
    joined = batch.select([name for name in batch.column_names if name not in dropped])
    for name in added.column_names:
        joined = joined.append_column(name, added[name])
    return joined


def _check_columns(names: list[str], present: list[str]) -> None:
    for name in names:
        if name not in present:
            raise ValueError(f"The dataset has no column {name!r}, only {present}.")
