"""The configuration and the tokenizer of an export, as plain BERT's."""

from pathlib import Path
from typing import Any

from tokenizers import Tokenizer
from transformers import AutoTokenizer

from extra_tokenizers.checkpoint.files import write_json
from extra_tokenizers.chinesebert.config import as_bert_config
from extra_tokenizers.export.sources import Head
from extra_tokenizers.runtime.exported import FORMAT_KEY, FORMAT_VERSION

_NOT_BERTS = ("auto_map", "mask_token_id", "mlp", "tokenizer_class")
_TOKENIZER_SETTINGS = (
    "do_lower_case",
    "padding_side",
    "split_special_tokens",
    "strip_accents",
    "tokenize_chinese_chars",
    "truncation_side",
)


def write(model: Any, tokenizer: Any, head: Head, folder: Path) -> None:
    settings = as_bert_config(model.config).to_diff_dict()
    settings = {key: value for key, value in settings.items() if key not in _NOT_BERTS}
    settings |= {"architectures": [f"Bert{head.suffix}"], FORMAT_KEY: FORMAT_VERSION}
    write_json(folder / "config.json", settings, indent=2)
    _write_tokenizer(tokenizer, model.config.max_position_embeddings, folder)


def _write_tokenizer(tokenizer: Any, positions: int, folder: Path) -> None:
    backend = _bare_backend(tokenizer)
    backend.save(str(folder / "tokenizer.json"))
    special_tokens = {name: str(token) for name, token in tokenizer.special_tokens_map.items()}
    write_json(folder / "special_tokens_map.json", special_tokens, indent=2)  # fastembed reads it.
    settings = {
        name: getattr(tokenizer, name) for name in _TOKENIZER_SETTINGS if hasattr(tokenizer, name)
    }
    settings |= special_tokens | {"model_max_length": min(tokenizer.model_max_length, positions)}
    path = folder / "tokenizer_config.json"
    write_json(path, settings | {"tokenizer_class": "BertTokenizer"}, indent=2)
    # BERT's class builds its backend anew from these settings, and so loses a part of the user's.
    rebuilt = _bare_backend(AutoTokenizer.from_pretrained(folder))
    if rebuilt.to_str() != backend.to_str():
        settings["model_input_names"] = ["input_ids", "token_type_ids", "attention_mask"]
        write_json(path, settings | {"tokenizer_class": "PreTrainedTokenizerFast"}, indent=2)


def _bare_backend(tokenizer: Any) -> Tokenizer:
    """A copy that neither truncates nor pads."""
    backend = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
    backend.no_truncation()
    backend.no_padding()
    return backend
