"""`encode_dataset`: Arrow columns for a batch of texts, through `datasets.map`."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import pyarrow as pa

from extra_tokenizers import compat
from extra_tokenizers.base import ExtraTokenizer, outputs_of
from extra_tokenizers.encoding import overrides
from extra_tokenizers.encoding.outputs import OVERFLOW_MAPPING
from extra_tokenizers.utils.aliases import AnyDataset
from extra_tokenizers.utils.raw_rows import check_columns
from extra_tokenizers.validation.options import check_no_padding

if TYPE_CHECKING:
    from datasets import Dataset, IterableDataset

EncodeColumns: TypeAlias = Callable[[dict[str, Any], int], pa.Table]
"""Takes a batch's columns by name and its first row's number, and gives the new columns."""
EncodeSplit: TypeAlias = Callable[[Any, dict[str, Any], str], AnyDataset]
"""Takes a split, `map`'s options for it, and its name, which is empty if there is only one."""
Data = TypeVar("Data", bound="AnyDataset | Mapping[str, AnyDataset]")

_ENCODING_OPTIONS = [
    name
    for name, parameter in inspect.signature(ExtraTokenizer.encode_columns).parameters.items()
    if parameter.kind is parameter.KEYWORD_ONLY
]


def encode_dataset(
    dataset: Data,
    tokenizer: ExtraTokenizer,
    text: str = "text",
    text_pair: str | None = None,
    *,
    prefix: str = "",
    **options: Any,
) -> Data:
    """Add the tokenizer's columns to a dataset, keeping its other columns and its format.

        dataset = encode_dataset(dataset, tokenizer, "review", truncation=True, num_proc=2)

    With `return_overflowing_tokens=True` there is a row for each window. The other columns repeat,
    and `overflow_to_sample_mapping` gives the window's row in `dataset`.

    Args:
        dataset: A `Dataset`, an `IterableDataset`, or a dict of either from `datasets`.
        text: The column of texts.
        text_pair: The column of second texts, if any.
        prefix: Goes in front of the new columns' names. `"query_"` gives `query_input_ids` and so
            on, so that another column can be encoded beside this one.
        **options: Those of `encode_columns`, such as `packed`. An option for your own values,
            such as `pinyin`, takes a column's name. Any other option goes to `map`, such as
            `num_proc`, `batch_size`, `remove_columns` or `load_from_cache_file`.
    """
    if not isinstance(tokenizer, ExtraTokenizer):
        raise TypeError(
            "encode_dataset needs a ChineseBertTokenizer, a DalleBartTokenizer or another "
            "ExtraTokenizer, but got a "
            f"{type(tokenizer).__name__}."
        )
    if not isinstance(prefix, str) or (prefix and not prefix.endswith("_")):
        raise ValueError(
            f"prefix must end with an underscore, such as 'query_', but is {prefix!r}. The "
            "collator finds a column's ids by that."
        )
    texts = [text] if text_pair is None else [text, text_pair]
    encoding = pop_encoding_options(tokenizer, options)
    readings = pop_reading_columns(tokenizer, options)
    encode = partial(_encode_texts, tokenizer, texts, readings, encoding)
    needed = [*texts, *readings.values()]

    def encode_split(split: AnyDataset, options: dict[str, Any], name: str) -> AnyDataset:
        return add_columns(split, encode, needed, options, prefix)

    return for_each_split(dataset, options, encode_split)  # type: ignore[no-any-return]


def pop_encoding_options(tokenizer: object, options: dict[str, Any]) -> dict[str, Any]:
    """Remove the options of `encode_columns` from `options`, and return them."""
    check_no_padding(options)
    own = tokenizer._switches() if isinstance(tokenizer, ExtraTokenizer) else []
    return {key: options.pop(key) for key in (*_ENCODING_OPTIONS, *own) if key in options}


def pop_reading_columns(tokenizer: object, options: dict[str, Any]) -> dict[str, str]:
    """Remove the options for given values, such as `pinyin`, and return the column of each."""
    names = sorted(overrides.option_names(outputs_of(tokenizer)))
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


@dataclass(frozen=True)
class _Mapper:
    """What `map` does to a batch: it drops the `removed` columns, and adds the encoded ones."""

    encode: EncodeColumns
    needed: list[str]
    removed: list[str]
    prefix: str

    def on_table(self, batch: pa.Table, indices: list[int]) -> pa.Table:
        added = self.encode({name: batch[name] for name in self.needed}, indices[0])
        return join(batch, added, self.removed, indices[0], self.prefix)

    def on_lists(self, batch: dict[str, list[Any]], indices: list[int]) -> dict[str, list[Any]]:
        check_columns(self.needed, list(batch))
        added = self.encode(batch, indices[0]).to_pydict()
        rows = [row - indices[0] for row in added.get(OVERFLOW_MAPPING, indices)]
        kept = {
            name: [values[row] for row in rows]
            for name, values in batch.items()
            if name not in self.removed
        }
        return kept | {self.prefix + name: values for name, values in added.items()}

    def on_no_rows(self, schema: pa.Schema) -> pa.Table:
        """The result for a table without rows, which shows the columns and their types."""
        # Not `Schema.empty_table`, which fails on a `Json` feature inside a list.
        no_rows = pa.Table.from_batches([], schema)
        added = self.encode({name: [] for name in self.needed}, 0)
        return join(no_rows, added, self.removed, 0, self.prefix)

    def new_names(self) -> list[str]:
        return self.on_no_rows(pa.schema([])).column_names  # type: ignore[no-any-return]


def for_each_split(data: Any, options: dict[str, Any], encode_split: EncodeSplit) -> Any:
    """What `encode_split` makes of one split, or a dict of the same kind for several.

    It gets `map`'s options for that split, in which `remove_columns` is always a list.
    """
    removed = options.get("remove_columns") or []
    options = options | {"remove_columns": [removed] if isinstance(removed, str) else list(removed)}
    if not is_dict_of_splits(data):
        return encode_split(data, options, "")
    encoded = {
        name: encode_split(split, _options_for(name, data, options), name)
        for name, split in data.items()
    }
    return type(data)(encoded)


def is_dict_of_splits(data: object) -> bool:
    """Whether this is a dict whose values are splits, and not a single row."""
    return isinstance(data, dict) and all(map(_holds_rows, data.values()))


def _holds_rows(value: object) -> bool:
    if isinstance(value, list):
        return not value or isinstance(value[0], Mapping)
    return hasattr(value, "column_names")


def _options_for(split: str, splits: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
    """`map`'s options for one split. Those that name its result must not be shared with others."""
    for name in ("cache_file_name", "new_fingerprint"):
        if options.get(name) is not None and len(splits) > 1:
            raise ValueError(
                f"With one {name}, every split could get the first one's rows. Pass "
                "cache_file_names={split: file}, or encode the splits one by one."
            )
    options = dict(options)
    files = options.pop("cache_file_names", None)
    if files is not None:
        named = [str(file) for file in files.values() if file is not None]
        if split not in files or len(set(named)) < len(named):
            raise ValueError(f"cache_file_names needs a file of its own for each of {[*splits]}.")
        options["cache_file_name"] = files[split]
    return options


def add_columns(
    dataset: AnyDataset,
    encode: EncodeColumns,
    needed: list[str],
    options: dict[str, Any],
    prefix: str = "",
) -> AnyDataset:
    """A dataset with what `encode` makes of the `needed` columns added.

    If that has `overflow_to_sample_mapping`, the other columns repeat by it. `options` are those
    that `for_each_split` gives.
    """
    from datasets import Dataset, IterableDataset  # Slow to import, and needed only here.

    if not isinstance(dataset, Dataset | IterableDataset):
        raise TypeError(f"Expected a dataset from `datasets`, but got a {type(dataset).__name__}.")
    if dataset.column_names is not None:
        check_columns(needed, dataset.column_names)
    options = options | {"batched": True, "with_indices": True}
    mapper = _Mapper(encode, needed, options.pop("remove_columns"), prefix)
    if isinstance(dataset, IterableDataset):
        return _map_stream(dataset, mapper, options)
    return _map_table(dataset, mapper, options)


def _map_table(dataset: "Dataset", mapper: _Mapper, options: dict[str, Any]) -> "Dataset":
    check_columns(mapper.removed, dataset.column_names)
    new_names = mapper.new_names()  # This also refuses bad options before any work starts.
    options = {"batch_size": 4000, "desc": "Encoding"} | options
    encoded = dataset.with_format("arrow").map(mapper.on_table, **options)
    if len(dataset) == 0:  # `map` calls nothing then.
        encoded = type(dataset)(mapper.on_no_rows(dataset.data.schema))
    layout = dataset.format
    shown = [name for name in encoded.column_names if name in (*layout["columns"], *new_names)]
    return encoded.with_format(
        layout["type"],
        None if shown == encoded.column_names else shown,
        layout["output_all_columns"],
        **layout["format_kwargs"],
    )


def _map_stream(
    dataset: "IterableDataset", mapper: _Mapper, options: dict[str, Any]
) -> "IterableDataset":
    from datasets import Features

    added = mapper.on_no_rows(pa.schema([]))  # This also refuses bad options at once.
    if dataset.features is None:  # Arrow would have to guess the other columns' types.
        plain = dataset.with_format(None)
        encoded = plain.map(mapper.on_lists, remove_columns=mapper.removed, **options)
    else:
        names = mapper.on_no_rows(dataset.features.arrow_schema).column_names
        known = dataset.features | Features.from_arrow_schema(added.schema)
        options = {"features": Features({name: known[name] for name in names})} | options
        encoded = dataset.with_format("arrow").map(mapper.on_table, **options)
    return encoded.with_format(compat.stream_format(dataset))


def join(
    batch: pa.Table, added: pa.Table, removed: list[str], first_row: int = 0, prefix: str = ""
) -> pa.Table:
    """A batch's kept columns, repeated for each window if there are any, and the added ones."""
    renamed = added.rename_columns([prefix + name for name in added.column_names])
    dropped = {*removed, *renamed.column_names}
    kept = batch.select([name for name in batch.column_names if name not in dropped])
    if OVERFLOW_MAPPING in added.column_names and kept.num_columns:
        kept = kept.take(added[OVERFLOW_MAPPING].to_numpy() - first_row)
    schema = pa.schema([*kept.schema, *renamed.schema], kept.schema.metadata)
    return pa.Table.from_arrays([*kept.columns, *renamed.columns], schema=schema)
