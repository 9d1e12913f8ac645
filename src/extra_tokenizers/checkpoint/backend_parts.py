"""Saving the parts of a backend that were changed directly, such as its normalizer.

transformers rebuilds a backend from the tokenizer's settings, and ignores those parts of
`tokenizer.json`. So a save records which of them differ from what the settings would build, and
loading puts these back.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from tokenizers import Tokenizer, models
from transformers.tokenization_utils_tokenizers import PreTrainedTokenizerFast

from extra_tokenizers.checkpoint.contents import BACKEND, SETTINGS
from extra_tokenizers.checkpoint.files import read_text, write_json
from extra_tokenizers.checkpoint.stock_classes import stock_class_of
from extra_tokenizers.utils.aliases import JsonObject

PARTS = ("normalizer", "pre_tokenizer", "model", "post_processor", "decoder")


def find_changed(tokenizer: PreTrainedTokenizerFast, settings: Mapping[str, object]) -> list[str]:
    """Return the names of the parts that loading with these settings would build differently."""
    backend = tokenizer.backend_tokenizer
    actual = _describe(backend)
    rebuilt = _describe(_rebuild(tokenizer, settings, backend))
    if actual["model"]["type"] != rebuilt["model"]["type"]:
        raise ValueError(
            f"The backend's model is {actual['model']['type']}, so this tokenizer cannot be saved: "
            f"a {type(tokenizer).__name__} loads only {rebuilt['model']['type']}."
        )
    return [part for part in PARTS if actual[part] != rebuilt[part]]


def restore(
    tokenizer: PreTrainedTokenizerFast,
    parts: list[str],
    settings: Mapping[str, object],
    backend_file: Path,
) -> None:
    """Give a tokenizer that has just been loaded these parts of its `tokenizer.json`."""
    backend = tokenizer.backend_tokenizer
    saved = Tokenizer.from_str(read_text(backend_file))
    loaded = _describe(backend)
    without_arguments = _describe(_rebuild(tokenizer, settings, saved))
    for part in filter(parts.__contains__, PARTS):
        if loaded[part] != without_arguments[part]:
            raise ValueError(
                f"{tokenizer.name_or_path} was saved with a {part} of its own, which the arguments "
                f"of from_pretrained would replace. Load it without them, and then change "
                f"tokenizer.backend_tokenizer.{part}."
            )
        # The loaded vocabulary may be the caller's, so a model gets only its settings. Those of
        # Unigram cannot be set.
        if part == "model" and not isinstance(saved.model, models.Unigram):
            for name in loaded["model"].keys() - {"type"}:
                setattr(backend.model, name, getattr(saved.model, name))
        else:
            setattr(backend, part, getattr(saved, part))


def _rebuild(
    tokenizer: PreTrainedTokenizerFast, settings: Mapping[str, object], saved: Tokenizer
) -> Tokenizer:
    """Return the backend that the stock class builds when it loads these settings and backend."""
    with TemporaryDirectory() as folder:
        write_json(Path(folder, SETTINGS), settings)
        saved.save(str(Path(folder, BACKEND)), pretty=False)
        return stock_class_of(type(tokenizer)).from_pretrained(folder).backend_tokenizer


def _describe(backend: Tokenizer) -> JsonObject:
    """Return a backend as it stands in `tokenizer.json`, without its vocabulary."""
    description: JsonObject = json.loads(backend.to_str())
    description["model"].pop("vocab", None)
    description["model"].pop("merges", None)
    return description
