"""Every use of a private name of transformers or datasets, bar the methods that we override."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar

from transformers import BatchEncoding, PreTrainedTokenizerBase


class LazyEncoding(BatchEncoding):
    """A `BatchEncoding` whose backend `Encoding`s are computed on first use.

    Its pickle, and so its deep copy, is a plain `BatchEncoding`.
    """

    _compute: Callable[[], list[Any]]

    @classmethod
    def of(
        cls, data: dict[str, Any], compute: Callable[[], list[Any]], n_sequences: int
    ) -> BatchEncoding[Any]:
        result = cls.__new__(cls)  # `__init__` would set `_encodings`, and hide the property.
        result.data, result._compute, result._n_sequences = data, compute, n_sequences
        return result

    @cached_property
    def _encodings(self) -> list[Any]:  # type: ignore[override]
        return self._compute()

    @property
    def is_fast(self) -> bool:
        return "_compute" in vars(self) or super().is_fast

    def __reduce__(self) -> tuple[Any, ...]:
        return BatchEncoding, (self.data, self.encodings, None, False, self.n_sequences)


class UploadsLoader:
    """Stands before a configuration. A push sends only the files that are new since it began."""

    model_type: ClassVar[str]

    def _get_files_timestamps(self, working_dir: Any) -> dict[str, float]:
        known = super()._get_files_timestamps(working_dir)  # type: ignore[misc]
        return {name: time for name, time in known.items() if name != f"load_{self.model_type}.py"}


def with_backend(tokenizer: Any, backend: Any) -> Any:
    """A tokenizer that shares everything with this one, but runs on another backend."""
    other = object.__new__(type(tokenizer))
    vars(other).update(vars(tokenizer), _tokenizer=backend)
    return other


def resolve_truncation(tokenizer: Any, truncation: Any, max_length: int | None) -> dict[str, Any]:
    """The arguments of `_encode_plus` that those of a call stand for."""
    _, strategy, max_length, _ = tokenizer._get_padding_truncation_strategies(
        truncation=truncation, max_length=max_length
    )
    return {"truncation_strategy": strategy, "max_length": max_length}


def warn_if_too_long(tokenizer: Any, length: int, options: dict[str, Any]) -> None:
    """Give transformers' warning about a row that is longer than the model takes."""
    tokenizer._eventual_warn_about_too_long_sequence(
        range(length), options.get("max_length"), options.get("verbose", True)
    )


def pads_by_own_rules(tokenizer: Any) -> bool:
    """Whether a tokenizer pads more than the usual fields, as LUKE's and LayoutLM's do."""
    return type(tokenizer)._pad is not PreTrainedTokenizerBase._pad


def row_order(dataset: Any) -> Any:
    """What picks a `Dataset`'s rows from its table. The public way would copy every value."""
    return slice(None) if dataset._indices is None else dataset._indices.column(0).to_numpy()


def stream_format(stream: Any) -> str | None:
    """The format of an `IterableDataset`, which has no public way to ask."""
    return stream._formatting.format_type if stream._formatting else None
