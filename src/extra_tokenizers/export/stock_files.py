"""The configuration and the tokenizer of an export, as plain BERT's."""

from pathlib import Path

from tokenizers import Tokenizer
from transformers import AutoTokenizer, PreTrainedTokenizerBase

from extra_tokenizers.checkpoint.files import write_json
from extra_tokenizers.chinesebert.config import as_bert_config
from extra_tokenizers.chinesebert.tasks import CLASSIFIER, TAGGER
from extra_tokenizers.export.sources import Source
from extra_tokenizers.runtime.exported import FORMAT_KEY, FORMAT_VERSION

_NOT_BERTS = ("auto_map", "mask_token_id", "mlp", "tokenizer_class")
_NOT_IN_THE_GRAPH = ("output_attentions", "output_hidden_states", "return_dict")
_LEFT_OUT = (*_NOT_BERTS, *_NOT_IN_THE_GRAPH)
_TOKENIZER_SETTINGS = (
    "do_lower_case",
    "padding_side",
    "split_special_tokens",
    "strip_accents",
    "tokenize_chinese_chars",
    "truncation_side",
)


def write(source: Source, folder: Path) -> None:
    """Write every file of the export but its graphs."""
    _write_config(source, folder)
    _write_tokenizer(source, folder)
    if source.embedder:
        source.embedder.copy_files(folder)


def _write_config(source: Source, folder: Path) -> None:
    config = source.model.config
    settings = as_bert_config(config).to_diff_dict()
    settings = {key: value for key, value in settings.items() if key not in _LEFT_OUT}
    if source.task in (CLASSIFIER, TAGGER):
        # transformers leaves out default labels, and does not keep the two maps in step.
        labels = config.id2label or {}
        settings["id2label"] = labels
        settings["label2id"] = {label: int(id_) for id_, label in labels.items()}
    settings |= {"architectures": [f"Bert{source.task.suffix}"], FORMAT_KEY: FORMAT_VERSION}
    write_json(folder / "config.json", settings, indent=2)


def _write_tokenizer(source: Source, folder: Path) -> None:
    tokenizer = source.tokenizer
    backend = _bare_backend(tokenizer)
    backend.save(str(folder / "tokenizer.json"))
    special_tokens = {name: str(token) for name, token in tokenizer.special_tokens_map.items()}
    write_json(folder / "special_tokens_map.json", special_tokens, indent=2)  # fastembed reads it.
    settings = {
        name: getattr(tokenizer, name) for name in _TOKENIZER_SETTINGS if hasattr(tokenizer, name)
    }
    settings |= special_tokens | {"model_max_length": source.max_length}
    settings["model_input_names"] = source.input_names
    path = folder / "tokenizer_config.json"
    write_json(path, settings | {"tokenizer_class": "BertTokenizer"}, indent=2)
    # BertTokenizer builds its backend anew from these settings. If that loses something, such as a
    # normalizer of the user's own, name the class that takes tokenizer.json as it is.
    rebuilt = _bare_backend(AutoTokenizer.from_pretrained(folder))
    if rebuilt.to_str() != backend.to_str():
        write_json(path, settings | {"tokenizer_class": "PreTrainedTokenizerFast"}, indent=2)


def _bare_backend(tokenizer: PreTrainedTokenizerBase) -> Tokenizer:
    """Return a copy of the backend that neither truncates nor pads."""
    backend = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
    backend.no_truncation()
    backend.no_padding()
    return backend
