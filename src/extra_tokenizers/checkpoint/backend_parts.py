"""Saving the parts of a backend that were changed directly, such as its normalizer.

transformers rebuilds a backend from the tokenizer's settings, and ignores those parts of
`tokenizer.json`. So a save records which of them differ from what the settings would build, and
loading puts these back.
"""

import inspect
import json
from collections.abc import Mapping
from typing import Any

from tokenizers import Tokenizer
from transformers.tokenization_utils_tokenizers import PreTrainedTokenizerFast

PARTS = ("normalizer", "pre_tokenizer", "model", "post_processor", "decoder")


def find_changed(tokenizer: PreTrainedTokenizerFast, settings: Mapping[str, Any]) -> list[str]:
    """The parts that the saved `settings` would not build as they are now."""
    actual = _describe(tokenizer.backend_tokenizer)
    rebuilt = _describe(_rebuild(tokenizer, settings))
    if actual["model"]["type"] != rebuilt["model"]["type"]:
        raise ValueError(
            f"The backend's model is {actual['model']['type']}, so this tokenizer cannot be saved: "
            f"a {type(tokenizer).__name__} loads only {rebuilt['model']['type']}."
        )
    return [part for part in PARTS if actual[part] != rebuilt[part]]


def restore(
    tokenizer: PreTrainedTokenizerFast,
    parts: list[str],
    settings: Mapping[str, Any],
    saved_backend: Mapping[str, Any],
) -> None:
    """Give a tokenizer that has just been loaded these parts of its `tokenizer.json`."""
    backend = tokenizer.backend_tokenizer
    saved = Tokenizer.from_str(json.dumps(saved_backend))
    loaded = _describe(backend)
    without_arguments = _describe(_rebuild(tokenizer, settings))
    for part in filter(parts.__contains__, PARTS):
        if loaded[part] != without_arguments[part]:
            raise ValueError(
                f"{tokenizer.name_or_path} was saved with a {part} of its own, which the arguments "
                f"of from_pretrained would replace. Load it without them, and then change "
                f"tokenizer.backend_tokenizer.{part}."
            )
        if part == "model":  # Its vocabulary is loaded already, and may be the caller's.
            for name in loaded["model"].keys() - {"type"}:
                setattr(backend.model, name, getattr(saved.model, name))
        else:
            setattr(backend, part, getattr(saved, part))


def stock_class_of(tokenizer_class: type) -> Any:
    """The base class of transformers' that builds the backend."""
    for cls in tokenizer_class.__mro__:
        if cls.__module__.startswith("transformers.models."):
            return cls
    raise TypeError(
        f"{tokenizer_class.__name__} needs a stock tokenizer as its second base class, as in "
        "(ExtraTokenizer, BertTokenizer)."
    )


def _rebuild(tokenizer: PreTrainedTokenizerFast, settings: Mapping[str, Any]) -> Tokenizer:
    """The backend that the stock class builds from the settings, with only the special tokens."""
    stock_class = stock_class_of(type(tokenizer))
    options = {}
    for name in inspect.signature(stock_class).parameters.keys() & settings.keys():
        value = settings[name]
        is_added_token = isinstance(value, Mapping) and "content" in value
        options[name] = value["content"] if is_added_token else value
    options["vocab"] = dict(
        zip(tokenizer.all_special_tokens, tokenizer.all_special_ids, strict=True)
    )
    return stock_class(**options).backend_tokenizer


def _describe(backend: Tokenizer) -> dict[str, Any]:
    """A backend as in `tokenizer.json`, without its vocabulary."""
    description: dict[str, Any] = json.loads(backend.to_str())
    description["model"].pop("vocab", None)
    description["model"].pop("merges", None)
    return description
