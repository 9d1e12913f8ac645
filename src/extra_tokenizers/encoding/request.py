"""The options of one call, resolved against the tokenizer's settings at that moment."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from transformers.tokenization_utils_base import TruncationStrategy
from transformers.utils.generic import PaddingStrategy

from extra_tokenizers.ragged import round_up

_NO_TRUNCATION, _NO_PADDING = TruncationStrategy.DO_NOT_TRUNCATE, PaddingStrategy.DO_NOT_PAD
_BACKEND_ONLY = frozenset(
    ("is_split_into_words", "return_offsets_mapping", "return_overflowing_tokens", "stride")
)
UNDERSTOOD = frozenset(
    (
        *("add_special_tokens", "split_special_tokens", "return_tensors", "verbose"),
        *("truncation_strategy", "padding_strategy", "max_length"),
        *("pad_to_multiple_of", "padding_side", "return_length"),
        *("return_token_type_ids", "return_attention_mask", "return_special_tokens_mask"),
        *_BACKEND_ONLY,
    )
)


class Truncation(NamedTuple):
    """The arguments of the backend's `enable_truncation`."""

    max_length: int
    strategy: str
    direction: str


class Padding(NamedTuple):
    """The arguments of the backend's `enable_padding`. Without `length`, the longest row counts."""

    length: int | None
    pad_to_multiple_of: int | None
    direction: str
    pad_id: int
    pad_type_id: int
    pad_token: str

    def width(self, longest: int) -> int:
        return round_up(longest if self.length is None else self.length, self.pad_to_multiple_of)

    def fills(self) -> dict[str, int]:
        """What the outputs are padded with. Any other gets 0."""
        return {
            "input_ids": self.pad_id,
            "token_type_ids": self.pad_type_id,
            "special_tokens_mask": 1,
        }


@dataclass(slots=True)
class Request:
    """What the engine is asked for."""

    outputs: list[str]
    """The standard per-token outputs, in transformers' order."""
    add_special_tokens: bool
    split_special_tokens: bool
    truncation: Truncation | None
    padding: Padding | None

    @classmethod
    def resolve(cls, tokenizer: Any, options: dict[str, Any]) -> Self | None:
        """From `_encode_plus`'s arguments. None if only the backend can serve, or refuse, them."""
        get = options.get
        if not UNDERSTOOD.issuperset(options) or any(map(get, _BACKEND_ONLY)):
            return None
        add_special_tokens, split = get("add_special_tokens", True), get("split_special_tokens")
        split = tokenizer.split_special_tokens if split is None else split
        valid = type(add_special_tokens) is type(split) is bool

        truncation = padding = None
        if (strategy := get("truncation_strategy", _NO_TRUNCATION)) is not _NO_TRUNCATION:
            truncation = Truncation(
                options["max_length"], strategy.value, tokenizer.truncation_side
            )
            valid &= _is_size(truncation.max_length) and truncation.direction in ("left", "right")
        if (strategy := get("padding_strategy", _NO_PADDING)) is not _NO_PADDING:
            side, token = get("padding_side"), tokenizer.pad_token
            padding = Padding(
                get("max_length") if strategy is PaddingStrategy.MAX_LENGTH else None,
                get("pad_to_multiple_of"),
                tokenizer.padding_side if side is None else side,
                tokenizer.convert_tokens_to_ids(token),
                tokenizer.pad_token_type_id,
                token,
            )
            valid &= all(size is None or _is_size(size) for size in padding[:2])
            valid &= padding.direction in ("left", "right")
        outputs = standard_outputs(tokenizer, options)
        return cls(outputs, add_special_tokens, split, truncation, padding) if valid else None


def sets_backend_state(options: dict[str, Any]) -> bool:
    """Whether a stock call with these options turns on the backend's truncation or padding."""
    return (
        options.get("truncation_strategy", _NO_TRUNCATION) is not _NO_TRUNCATION
        or options.get("padding_strategy", _NO_PADDING) is not _NO_PADDING
    )


def standard_outputs(tokenizer: Any, options: dict[str, Any]) -> list[str]:
    """The names of the per-token outputs that a stock tokenizer gives for these options."""
    outputs = ["input_ids"]
    for name in ("token_type_ids", "attention_mask"):
        wanted = options.get("return_" + name)
        if wanted or (wanted is None and name in tokenizer.model_input_names):
            outputs.append(name)
    if options.get("return_special_tokens_mask"):
        outputs.append("special_tokens_mask")
    return outputs


def _is_size(value: Any) -> bool:
    return type(value) is int and 0 < value < 2**31
