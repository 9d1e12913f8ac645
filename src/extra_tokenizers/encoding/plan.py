"""A call's options, resolved against the tokenizer's settings, and the path that serves them."""

from collections.abc import Iterable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, Self

from tokenizers import processors
from transformers.tokenization_utils_base import TruncationStrategy
from transformers.utils.generic import PaddingStrategy

from extra_tokenizers import compat
from extra_tokenizers.encoding.rows import OFFSETS, WORD_AND_SEQUENCE_IDS, Padding, Template
from extra_tokenizers.encoding.snapshot import Snapshot
from extra_tokenizers.encoding.tokens import Splitter
from extra_tokenizers.encoding.truncation import Truncation
from extra_tokenizers.validation.texts import Batch

SHORT = 260
"""On this many characters, plain Python takes about as long as the fixed cost of NumPy's calls."""
_NO_TRUNCATION = TruncationStrategy.DO_NOT_TRUNCATE
_NO_PADDING = PaddingStrategy.DO_NOT_PAD
UNDERSTOOD = frozenset(
    (
        *("add_special_tokens", "split_special_tokens", "is_split_into_words", "verbose"),
        *("truncation_strategy", "max_length", "stride", "return_overflowing_tokens"),
        *("padding_strategy", "pad_to_multiple_of", "padding_side"),
        *("return_tensors", "return_token_type_ids", "return_attention_mask"),
        *("return_special_tokens_mask", "return_offsets_mapping", "return_length"),
    )
)
_get_settings = attrgetter(
    "model_input_names", "split_special_tokens", "truncation_side", "padding_side"
)


def settings_of(tokenizer: Any, options: dict[str, Any]) -> tuple[Any, ...]:
    """All that a plan reads from the tokenizer."""
    if options.get("padding_strategy", _NO_PADDING) is _NO_PADDING:
        return _get_settings(tokenizer)
    return *_get_settings(tokenizer), compat.pad_token(tokenizer), tokenizer.pad_token_type_id


@dataclass(slots=True)
class Plan:
    """The resolved options of a call. `options` are the arguments of `_encode_plus`."""

    options: dict[str, Any]
    outputs: list[str]
    """The per-token outputs, in transformers' order, and then the tokenizer's extra ones."""
    add_special_tokens: bool
    split_special_tokens: bool
    pre_split: bool
    overflow: bool
    truncation: Truncation | None
    padding: Padding | None
    tensor_type: Any
    template: Template | None = None
    """None if the stock tokenizer must serve the call, or refuse it."""
    has_positions: bool = False
    """Whether the flat arrays can give `word_ids` and `sequence_ids`."""
    allows_single: bool = False
    """Whether one short example may be encoded in plain Python."""

    @classmethod
    def resolve(cls, tokenizer: Any, options: dict[str, Any], more: Iterable[str]) -> Self:
        """The plan for the stock tokenizer. `more` names the outputs that it does not give."""
        get = options.get
        outputs = ["input_ids"]
        for name in ("token_type_ids", "attention_mask"):
            wanted = get("return_" + name)
            if wanted or (wanted is None and name in tokenizer.model_input_names):
                outputs.append(name)
        outputs += ["special_tokens_mask"] if get("return_special_tokens_mask") else []
        outputs += [OFFSETS] if get("return_offsets_mapping") else []

        truncation = padding = None
        strategy = get("truncation_strategy", _NO_TRUNCATION)
        if strategy is not _NO_TRUNCATION:
            truncation = Truncation(
                options["max_length"], get("stride", 0), strategy.value, tokenizer.truncation_side
            )
        strategy = get("padding_strategy", _NO_PADDING)
        if strategy is not _NO_PADDING:
            side = get("padding_side")
            token = tokenizer.pad_token
            padding = Padding(
                get("max_length") if strategy is PaddingStrategy.MAX_LENGTH else None,
                get("pad_to_multiple_of"),
                tokenizer.padding_side if side is None else side,
                tokenizer.convert_tokens_to_ids(token),
                tokenizer.pad_token_type_id,
                token,
            )
        split = get("split_special_tokens")
        return cls(
            options,
            [*outputs, *more],
            get("add_special_tokens", True),
            tokenizer.split_special_tokens if split is None else split,
            get("is_split_into_words", False),
            bool(get("return_overflowing_tokens")),
            truncation,
            padding,
            get("return_tensors"),
        )

    def choose_path(self, snapshot: Snapshot, splitter: Splitter, sides: int) -> None:
        """Take the fast path if it gives exactly what the backend would."""
        if not self._is_valid():
            return
        with snapshot.configured(self.split_special_tokens, self.truncation) as backend:
            backend.no_truncation()  # It has refused a stride that no row could have.
            example = backend.encode(*"a" * sides, add_special_tokens=self.add_special_tokens)
        template = Template.learn(example, self.outputs, self.padding)
        texts = [(slot.side, slot.type_id) for slot in template.slots if slot.side is not None]
        if sorted(side for side, _ in texts) != [*range(sides)]:
            return
        if self.truncation and self.truncation.max_length - template.special_count < sides:
            return
        # Other post-processors trim offsets, and other templates treat overflow differently.
        self.has_positions = (
            splitter.has_positions
            and isinstance(backend.post_processor, processors.TemplateProcessing)
            and texts == [(0, 0), (1, 1)][:sides]
        )
        needs_arrays = (
            self.pre_split or self.overflow or not {*WORD_AND_SEQUENCE_IDS}.isdisjoint(self.outputs)
        )
        if self.has_positions or not (needs_arrays or OFFSETS in self.outputs):
            self.template = template
            self.allows_single = not (needs_arrays or self.options.get("return_length"))

    def is_single(self, batch: Batch) -> bool:
        """Whether the batch goes through plain Python, and not through the arrays."""
        return self.allows_single and len(batch.firsts) == 1 and batch.size < SHORT

    def _is_valid(self) -> bool:
        switches = self.add_special_tokens, self.split_special_tokens, self.pre_split
        sizes = [*(self.truncation or ())[:2], *(self.padding or ())[:2]]
        directions = [each.direction for each in (self.truncation, self.padding) if each]
        return (
            UNDERSTOOD.issuperset(self.options)
            and all(type(switch) is bool for switch in switches)
            and all(size is None or (type(size) is int and 0 <= size < 2**31) for size in sizes)
            and all(direction in ("left", "right") for direction in directions)
        )
