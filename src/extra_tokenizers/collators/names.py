"""What a field's name says about it."""

import re
from collections.abc import Collection
from functools import lru_cache
from typing import Any

IGNORE = -100
LABEL_ALIASES = ("label", "label_ids")
LABELS = ("labels", *LABEL_ALIASES)
NEVER_PER_TOKEN = ("pixel_values", "pixel_mask", "input_features")
POSITIONS = ("start_positions", "end_positions", "mc_token_ids")

_IDS = ("input_ids", "ids")
_STOCK_OUTPUTS = (
    "input_ids",
    "attention_mask",
    "token_type_ids",
    "special_tokens_mask",
    "position_ids",
    "offset_mapping",
    "word_ids",
    "sequence_ids",
)


@lru_cache(maxsize=1024)
def _split(name: str, own: str | None = None) -> tuple[str, str, str] | None:
    """Return the prefix, the tokenizer output or `labels`, and the suffix that make up a name.

    With `own`, the name of one of a tokenizer's extra outputs, only that is looked for.
    """
    for known in (re.escape(own),) if own else ("|".join(_STOCK_OUTPUTS), "labels"):
        match = re.fullmatch(f"(|.*_)({known})(|_.*)", name)
        if match:
            return match[1], match[2], match[3]
    return None


def kind(name: str) -> str | None:
    """Return the tokenizer output, or `labels`, that a name stands for.

    >>> kind("query_input_ids"), kind("labels_chosen"), kind("weights")
    ('input_ids', 'labels', None)
    """
    parts = _split(name)
    return parts[1] if parts else None


def own_output(name: str, outputs: Collection[str]) -> str | None:
    """Return which of a tokenizer's extra outputs a name stands for.

    >>> own_output("query_pinyin_ids", ["pinyin_ids"]), own_output("weights", ["pinyin_ids"])
    ('pinyin_ids', None)
    """
    if name in outputs:
        return name
    return max((own for own in outputs if _split(name, own)), key=len, default=None)


def leader(name: str, ids: Collection[str], main: str, own: str | None = None) -> str | None:
    """Return which of the `ids` a field goes with, by its name.

    >>> leader("query_attention_mask", ["input_ids", "query_input_ids"], "input_ids")
    'query_input_ids'
    """
    parts = _split(name, own)
    if parts is None or name == "labels":
        return None
    prefix, output, suffix = parts
    candidates = [main] if name == output else [prefix + middle + suffix for middle in _IDS]
    return next((candidate for candidate in candidates if candidate in ids), None)


def is_output(name: str) -> bool:
    """Return whether a name is a stock tokenizer output's, with or without a prefix or suffix."""
    return kind(name) not in (None, "labels")


def is_label(name: str) -> bool:
    """Return whether a loss should ignore this field's padding."""
    return name in LABELS or name.endswith(("_labels", "_label_ids"))


def is_tokens(name: str) -> bool:
    """Return whether a field of its own length holds token ids, or labels in their place."""
    return is_label(name) or kind(name) == "labels" or (not kind(name) and name.endswith("_ids"))


def is_target_text(name: str) -> bool:
    """Return whether it names another text's tokens, which in correction are mostly as many."""
    return name in ("target", "targets", "target_ids")


def default_fill(name: str, tokenizer: Any, *, follows: bool) -> int:
    """Choose a field's fill by its name. `follows` says that its length is another field's."""
    known = kind(name)
    if is_label(name) or known in ("word_ids", "sequence_ids"):
        return IGNORE
    if known == "special_tokens_mask":
        return 1
    if known == "token_type_ids":
        return getattr(tokenizer, "pad_token_type_id", 0)
    are_token_ids = known == "input_ids" or (name.endswith("_ids") and not is_output(name))
    return pad_id(tokenizer) if are_token_ids and not follows else 0


def pad_id(tokenizer: Any) -> int:
    """Return the padding token's id. A feature extractor has none, and pads with 0."""
    return getattr(tokenizer, "pad_token_id", None) or 0
