"""Names for the types that the public signatures share. torch and datasets are not imported."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, Union

import pyarrow as pa

from extra_tokenizers.utils.ragged import Array

if TYPE_CHECKING:
    from datasets import Dataset, IterableDataset
    from torch import Tensor

FilePath: TypeAlias = str | os.PathLike[str]
Options: TypeAlias = dict[str, Any]
"""Keyword arguments, which are passed on whole."""
JsonObject: TypeAlias = dict[str, Any]
"""The content of a JSON file."""

Texts: TypeAlias = Iterable[str] | pa.Array | pa.ChunkedArray
"""A list, a tuple, a NumPy or Arrow array, a pandas Series or a dataset's column."""
TextsOrWords: TypeAlias = Texts | Iterable[Sequence[str]]
NamedColumn: TypeAlias = tuple[str, Any]
"""A column's name, for errors to give, and its texts."""

Numbers: TypeAlias = Union[Sequence[Any], Array, "Tensor"]
"""Lists at any depth, a NumPy array or a torch tensor."""

Row: TypeAlias = Mapping[str, Any]
Batchlike: TypeAlias = Sequence[Row] | Mapping[str, Any] | pa.Table
"""A batch as a list of rows, or by column."""
AnyDataset: TypeAlias = Union["Dataset", "IterableDataset"]
Split: TypeAlias = Union["Dataset", "IterableDataset", Sequence[Row]]
"""A dataset, a stream or a list of rows."""
