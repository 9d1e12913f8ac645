"""All use of private APIs of transformers, tokenizers and datasets, except method overrides."""

from collections.abc import Callable
from functools import cached_property, partial
from operator import call
from typing import Any, ClassVar

from transformers import BatchEncoding, PreTrainedTokenizerBase
from transformers.tokenization_utils_tokenizers import PreTrainedTokenizerFast


class LazyEncoding(BatchEncoding):
    """A `BatchEncoding` that computes word ids and backend `Encoding`s on first use.

    Its pickle, and so its deep copy, is a plain `BatchEncoding`.
    """

    _call: Any = None

    @classmethod
    def of(cls, data: dict[str, Any], call: Any) -> BatchEncoding[Any]:
        result = cls.__new__(cls)  # `__init__` would set what the properties below give.
        result.data = data
        result._call = call
        return result

    @cached_property
    def _encodings(self) -> list[Any]:  # type: ignore[override]
        return self._call.encodings  # type: ignore[no-any-return]

    @cached_property
    def _n_sequences(self) -> int:  # type: ignore[override]
        return self._call.n_sequences  # type: ignore[no-any-return]

    def tokens(self, batch_index: int = 0) -> list[str]:
        return self._call.tokens(batch_index) if self._call else super().tokens(batch_index)

    def word_ids(self, batch_index: int = 0) -> list[int | None]:
        call = self._call
        return call.places("word_ids", batch_index) if call else super().word_ids(batch_index)

    def sequence_ids(self, batch_index: int = 0) -> list[int | None]:
        call = self._call
        index = batch_index
        return call.places("sequence_ids", index) if call else super().sequence_ids(index)

    @property
    def is_fast(self) -> bool:
        return self._call is not None or super().is_fast

    def __reduce__(self) -> tuple[Any, ...]:
        return BatchEncoding, (self.data, self.encodings, None, False, self.n_sequences)


class UploadsLoader:
    """A configuration's mixin: its loader is pushed, though written before the push began."""

    model_type: ClassVar[str]

    def _get_files_timestamps(self, working_dir: Any) -> dict[str, float]:
        known = super()._get_files_timestamps(working_dir)  # type: ignore[misc]
        return {name: time for name, time in known.items() if name != f"load_{self.model_type}.py"}


def stock_encode(
    tokenizer: Any, backend: Any, text: Any, text_pair: Any, options: dict[str, Any]
) -> BatchEncoding[Any]:
    """transformers' own `_encode_plus`, with this tokenizer's settings but on another backend."""
    other = tokenizer
    if backend is not tokenizer._tokenizer:
        other = object.__new__(type(tokenizer))
        vars(other).update(vars(tokenizer), _tokenizer=backend)
    return PreTrainedTokenizerFast._encode_plus(other, text, text_pair, **options)


def model_identity_test(model: Any, setting: str) -> Callable[[Any], bool]:
    """A test of whether a backend's model is this one, and not another with other tokens.

    tokenizers has no API for that: `backend.model` is a new wrapper each time, and comparing
    vocabularies takes milliseconds. So the test changes `setting`, sees whether the other model
    follows, and changes it back. `map` does all of that in C, so neither Ctrl-C nor Python code
    comes between. A thread that is inside the backend itself, outside the lock, can see the other
    value: a limit of 101 characters in a word in place of 100, or fused unknown tokens.
    """
    value = getattr(model, setting)
    other = not value if isinstance(value, bool) else value + 1
    change, restore = (partial(setattr, model, setting, each) for each in (other, value))

    def is_same(theirs: Any) -> bool:
        if type(theirs) is not type(model):
            return False
        read = partial(getattr, theirs, setting)
        before, _, after, _ = map(call, (read, change, read, restore))
        return bool(before != after)

    return is_same


def pad_token(tokenizer: Any) -> str:
    """`str(tokenizer.pad_token)`, without the slow `__getattr__` behind that."""
    return str(tokenizer._special_tokens_map.get("pad_token"))


def resolve_truncation(tokenizer: Any, truncation: Any, max_length: int | None) -> dict[str, Any]:
    """The arguments of `_encode_plus` that those of a call stand for."""
    _, strategy, max_length, _ = tokenizer._get_padding_truncation_strategies(
        truncation=truncation, max_length=max_length
    )
    return {"truncation_strategy": strategy, "max_length": max_length}


def warn_if_too_long(tokenizer: Any, length: int, options: dict[str, Any]) -> None:
    """Give transformers' warning about a row that is longer than the model takes."""
    if length > tokenizer.model_max_length:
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
    """The format of an `IterableDataset`, for which there is no public API."""
    return stream._formatting.format_type if stream._formatting else None
