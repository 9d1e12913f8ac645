"""What a field's name says about how to pad it."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from extra_tokenizers.pinyin.spelling import WIDTH

IGNORE = -100
LABEL_ALIASES = ("label", "label_ids")
ENTRY_SHAPES = {"pinyin_ids": (WIDTH,), "offset_mapping": (2,)}

_PER_TOKEN = (
    "input_ids",
    "attention_mask",
    "token_type_ids",
    "special_tokens_mask",
    "position_ids",
    "offset_mapping",
    "word_ids",
    "pinyin_ids",
)
_KNOWN = re.compile(f"(|.*_)({'|'.join(_PER_TOKEN)})(|_.*)")


def kind(name: str) -> str | None:
    """The tokenizer output that a name stands for: `query_input_ids` is an `input_ids`."""
    match = _KNOWN.fullmatch(name)
    return match[2] if match else None


def leader(name: str, names: Collection[str], main: str) -> str | None:
    """The ids that a known field goes with: `query_attention_mask` has `query_input_ids`."""
    if name == main or name in _PER_TOKEN:
        return main
    match = _KNOWN.fullmatch(name)
    if match and (ids := f"{match[1]}input_ids{match[3]}") in names:
        return ids
    return None


def is_label(name: str) -> bool:
    """Whether a loss should ignore this field's padding."""
    return name in ("labels", *LABEL_ALIASES) or name.endswith(("_labels", "_label_ids"))


def with_aliases(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Let a setting for `labels` cover the fields that are renamed to it."""
    aliases = dict.fromkeys(LABEL_ALIASES, settings["labels"]) if "labels" in settings else {}
    return aliases | dict(settings)


def default_fill(name: str, tokenizer: Any, *, per_token: bool) -> Any:
    """What a field is padded with, unless `pad_values` says otherwise."""
    known = kind(name)
    if is_label(name) or known == "word_ids":
        return IGNORE
    if known == "special_tokens_mask":
        return 1
    if known == "token_type_ids":
        return tokenizer.pad_token_type_id
    own_ids = known is None and not per_token and name.endswith("_ids")
    if known == "input_ids" or name == tokenizer.model_input_names[0] or own_ids:
        return tokenizer.pad_token_id or 0
    return 0
