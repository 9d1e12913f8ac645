"""The private attributes and methods of transformers and datasets that we read, set or call.

A private member that a subclass overrides, or calls through `super()`, stays with that subclass:

    tokenizers   _encode_plus, _add_tokens, _decode, _save_pretrained, _switch_to_input_mode
    models       _adjust_missing_and_unexpected_keys, _keys_to_ignore_on_load_unexpected,
                 _no_split_modules, and the `load_config.download_kwargs` that `load_adapter` gets
"""

import os
from collections.abc import Callable
from functools import cached_property, partial
from operator import call
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from tokenizers import Encoding, Tokenizer, models
from transformers import BatchEncoding, PreTrainedTokenizerBase, RobertaTokenizer
from transformers.tokenization_utils_tokenizers import PreTrainedTokenizerFast

from extra_tokenizers.utils.ragged import Array

if TYPE_CHECKING:
    from datasets import Dataset, IterableDataset

FROM_AUTO = "_from_auto"
"""The option by which an Auto class tells `from_pretrained` that it has chosen the class."""
ADAPTER_OPTIONS = "adapter_kwargs"
"""The option of a model's `from_pretrained` that holds the Hub's options for an adapter."""
ADAPTER_PATH = "_adapter_model_path"
"""The key in those options by which an Auto class names the adapter that it has found."""
HAS_ADAPTER = "_hf_peft_config_loaded"
"""The attribute of a model that says whether transformers has loaded an adapter into it."""

SET_BY_LANGUAGE_SWITCH = frozenset({"cur_lang_code", "prefix_tokens", "suffix_tokens"})
"""The attributes that `_switch_to_input_mode` and `_switch_to_target_mode` set in every call."""

_SAMPLED_IDS = (*range(8), *(2**power for power in range(3, 18)))
_ENCODING_METHODS = ("__call__", "_encode_plus", "_pad", "__getstate__")


class FinishedCall(Protocol):
    """What can compute the rest of a result later. `encoding.call.Call` is one."""

    @property
    def encodings(self) -> list[Encoding]: ...

    @property
    def n_sequences(self) -> int: ...

    def tokens(self, row: int) -> list[str]: ...

    def positions(self, name: str, row: int) -> list[int | None]: ...


class LazyEncoding(BatchEncoding):
    """A `BatchEncoding` that computes word ids and backend `Encoding`s on first use.

    Its pickle, and so its deep copy, is a plain `BatchEncoding`.
    """

    _call: FinishedCall | None = None
    """None in an instance that `UserDict`'s own methods have made through `__init__`."""

    @classmethod
    def of(cls, data: dict[str, Any], call: FinishedCall) -> BatchEncoding[Any]:
        result = cls.__new__(cls)  # `__init__` would set what the properties below give.
        result.data = data
        result._call = call
        return result

    @cached_property
    def _encodings(self) -> list[Encoding]:  # type: ignore[override]
        assert self._call
        return self._call.encodings

    @cached_property
    def _n_sequences(self) -> int:  # type: ignore[override]
        assert self._call
        return self._call.n_sequences

    def tokens(self, batch_index: int = 0) -> list[str]:
        if self._call is None:
            return super().tokens(batch_index)
        return self._call.tokens(batch_index)

    def word_ids(self, batch_index: int = 0) -> list[int | None]:
        if self._call is None:
            return super().word_ids(batch_index)
        return self._call.positions("word_ids", batch_index)

    def sequence_ids(self, batch_index: int = 0) -> list[int | None]:
        if self._call is None:
            return super().sequence_ids(batch_index)
        return self._call.positions("sequence_ids", batch_index)

    @property
    def is_fast(self) -> bool:
        return self._call is not None or super().is_fast

    def __reduce__(self) -> tuple[Any, ...]:
        return BatchEncoding, (self.data, self.encodings, None, False, self.n_sequences)


class UploadsEarlyFiles:
    """A mixin: these files are pushed too, though they were written before the push began."""

    _early_files: ClassVar[tuple[str, ...]]

    def _get_files_timestamps(self, working_dir: "str | os.PathLike[Any]") -> dict[str, float]:
        known = super()._get_files_timestamps(working_dir)  # type: ignore[misc]
        return {name: time for name, time in known.items() if name not in self._early_files}


def with_backend(tokenizer: PreTrainedTokenizerFast, backend: Tokenizer) -> PreTrainedTokenizerFast:
    """Return a tokenizer that has this one's class and settings, but runs on another backend."""
    stand_in = object.__new__(type(tokenizer))
    vars(stand_in).update(vars(tokenizer), _tokenizer=backend)
    return stand_in


def stock_encode(
    tokenizer: PreTrainedTokenizerFast,
    backend: Tokenizer,
    text: Any,
    text_pair: Any,
    options: dict[str, Any],
) -> BatchEncoding[Any]:
    """Run transformers' own `_encode_plus`, with this tokenizer's settings on this backend."""
    if backend is not tokenizer._tokenizer:
        tokenizer = with_backend(tokenizer, backend)
    return PreTrainedTokenizerFast._encode_plus(tokenizer, text, text_pair, **options)


def model_identity_test(model: models.Model, setting: str | None) -> Callable[[models.Model], bool]:
    """Return a test of whether a backend's model is this one, not another with other tokens.

    People do swap in a vocabulary of the same size, and tokenizers has no API that would show it:
    `backend.model` is a new wrapper each time, and comparing vocabularies takes milliseconds. So
    the test changes `setting`, sees whether the other model follows, and changes it back.

    `map` does all of that in C, so neither Ctrl-C nor Python code comes between. A thread that is
    inside the backend itself, outside the lock, can see the other value: a limit of 101 characters
    in a word in place of 100, or fused unknown tokens.

    Unigram has no setting that can be changed, so for it a few tokens are compared.
    """
    if setting is None:
        tokens = [*map(model.id_to_token, _SAMPLED_IDS)]
        return lambda candidate: [*map(candidate.id_to_token, _SAMPLED_IDS)] == tokens
    value = getattr(model, setting)
    other_value = not value if isinstance(value, bool) else value + 1
    change = partial(setattr, model, setting, other_value)
    restore = partial(setattr, model, setting, value)

    def is_same(candidate: models.Model) -> bool:
        if type(candidate) is not type(model):
            return False
        read = partial(getattr, candidate, setting)
        before, _, after, _ = map(call, (read, change, read, restore))
        return bool(before != after)

    return is_same


def drop_vocabulary_copies(tokenizer: RobertaTokenizer) -> None:
    """Drop the Python copies of the vocabulary, which would take most of the time of hashing."""
    tokenizer._vocab = {}
    tokenizer._merges = []


def pad_token(tokenizer: PreTrainedTokenizerBase) -> str:
    """Return `str(tokenizer.pad_token)`, without the slow `__getattr__` behind that."""
    return str(tokenizer._special_tokens_map.get("pad_token"))


def resolve_truncation(
    tokenizer: PreTrainedTokenizerBase, truncation: bool | str | None, max_length: int | None
) -> dict[str, Any]:
    """Turn a call's `truncation` and `max_length` into the arguments of `_encode_plus`."""
    _, strategy, max_length, _ = tokenizer._get_padding_truncation_strategies(
        truncation=truncation, max_length=max_length
    )
    return {"truncation_strategy": strategy, "max_length": max_length}


def warn_if_too_long(
    tokenizer: PreTrainedTokenizerBase, length: int, options: dict[str, Any]
) -> None:
    """Give transformers' warning about a row that is longer than the model takes."""
    if length > tokenizer.model_max_length:
        ids: Any = range(length)  # Only their number is read.
        tokenizer._eventual_warn_about_too_long_sequence(
            ids, options.get("max_length"), options.get("verbose", True)
        )


def switches_language(tokenizer: PreTrainedTokenizerBase) -> bool:
    """Return whether a call sets the post-processor to the source's or the target's language."""
    return hasattr(type(tokenizer), "_switch_to_target_mode")


def own_encoding_method(tokenizer_class: type) -> str | None:
    """Return a method by which this very class encodes, pads or pickles in a way of its own."""
    # SeamlessM4T's call only sets the languages, and then makes the usual call.
    if tokenizer_class.__name__ in (PreTrainedTokenizerFast.__name__, "SeamlessM4TTokenizer"):
        return None
    return next(filter(vars(tokenizer_class).__contains__, _ENCODING_METHODS), None)


def pads_by_own_rules(tokenizer: PreTrainedTokenizerBase) -> bool:
    """Return whether a tokenizer pads more than the usual fields, as LUKE's and LayoutLM's do."""
    return type(tokenizer)._pad is not PreTrainedTokenizerBase._pad


def row_order(dataset: "Dataset") -> slice | Array:
    """Return the indices of a `Dataset`'s rows in its table. The public way copies each value."""
    if dataset._indices is None:
        return slice(None)
    return dataset._indices.column(0).to_numpy()  # type: ignore[no-any-return]


def stream_format(stream: "IterableDataset") -> str | None:
    """Return the format of an `IterableDataset`, for which there is no public API."""
    return stream._formatting.format_type if stream._formatting else None


def is_map_batch(value: object) -> bool:
    """Return whether this is the batch that `Dataset.map` passes. Its class is not exported."""
    cls = type(value)
    return cls.__name__ == "LazyBatch" and cls.__module__.startswith("datasets.")
