"""A call's options, resolved against the tokenizer's settings, and the path that serves them."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from operator import attrgetter
from typing import Any, Self, TypeAlias

from tokenizers import processors
from transformers.tokenization_utils_base import TruncationStrategy
from transformers.tokenization_utils_tokenizers import PreTrainedTokenizerFast
from transformers.utils.generic import PaddingStrategy

from extra_tokenizers import compat
from extra_tokenizers.encoding.distinct_words import WordSplitter
from extra_tokenizers.encoding.prepared_output import PreparedOutput
from extra_tokenizers.encoding.rows import OFFSETS, WORD_AND_SEQUENCE_IDS, Padding, Template
from extra_tokenizers.encoding.snapshot import Snapshot
from extra_tokenizers.encoding.tokens import Splitter
from extra_tokenizers.encoding.truncation import Truncation
from extra_tokenizers.utils.batch import Batch

SHORT = 260
"""On this many characters, plain Python takes about as long as the fixed cost of NumPy's calls."""
UNDERSTOOD = frozenset(
    {
        "add_special_tokens",
        "is_split_into_words",
        "max_length",
        "pad_to_multiple_of",
        "padding_side",
        "padding_strategy",
        "return_attention_mask",
        "return_length",
        "return_offsets_mapping",
        "return_overflowing_tokens",
        "return_special_tokens_mask",
        "return_tensors",
        "return_token_type_ids",
        "split_special_tokens",
        "stride",
        "truncation_strategy",
        "verbose",
    }
)
"""The arguments of `_encode_plus` that our paths handle. Any other goes to the stock tokenizer."""

_NO_TRUNCATION = TruncationStrategy.DO_NOT_TRUNCATE
_NO_PADDING = PaddingStrategy.DO_NOT_PAD
_get_settings = attrgetter(
    "model_input_names", "split_special_tokens", "truncation_side", "padding_side"
)


class EncodingPath(Enum):
    """The three ways from texts to ids. They give the same result."""

    PLAIN_PYTHON = auto()
    """One short example, in `single.py`."""
    ARRAYS = auto()
    """Flat NumPy arrays, in `engine.py`."""
    STOCK = auto()
    """transformers' own code, in `stock.py`, for whatever the others cannot do or must refuse."""


Request: TypeAlias = tuple[dict[str, Any], tuple[str, ...], int | None, bool]
"""What a plan depends on, besides the tokenizer. A `NamedTuple` would slow every call measurably.

1. The arguments of `_encode_plus`.
2. The outputs that transformers has no option for, such as `word_ids` and `pinyin_ids`.
3. The number of texts in an example, or None in a batch that mixes texts and pairs.
4. Whether the batch is one short example.
"""


def is_one_short_example(batch: Batch) -> bool:
    """Return whether plain Python would be quicker than NumPy. It places no given values."""
    return len(batch.firsts) == 1 and batch.size < SHORT and not batch.overrides


def settings_of(tokenizer: PreTrainedTokenizerFast, options: dict[str, Any]) -> tuple[Any, ...]:
    """All that a plan reads from the tokenizer. The first is the list of its input names.

    The types of the options are among them, since 4.0 equals 4 but only one of them is a length.
    """
    settings: tuple[Any, ...] = _get_settings(tokenizer)
    settings += (type(tokenizer.split_special_tokens),)
    if not options:
        return settings
    settings += (tuple(options), tuple(map(type, options.values())))
    if options.get("padding_strategy", _NO_PADDING) is _NO_PADDING:
        return settings
    return *settings, compat.pad_token(tokenizer), tokenizer.pad_token_type_id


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
    tensor_type: str | None
    path: EncodingPath = EncodingPath.STOCK
    template: Template | None = None
    """The layout of a row. The stock path needs none."""
    has_positions: bool = False
    """Whether this path can give `word_ids` and `sequence_ids` without the backend."""
    extra: dict[str, PreparedOutput] = field(default_factory=dict)
    """Those of the outputs that are the tokenizer's own."""
    adds_rows: bool = False
    """Whether a call may add rows to the table of one of those outputs."""
    _narrowed: dict[str, "Plan"] = field(default_factory=dict)

    @classmethod
    def resolve(
        cls, tokenizer: PreTrainedTokenizerFast, options: dict[str, Any], more: Iterable[str]
    ) -> Self:
        """The plan for the stock path. `more` names the outputs that transformers does not give."""
        split_special_tokens = options.get("split_special_tokens")
        if split_special_tokens is None:
            split_special_tokens = tokenizer.split_special_tokens
        return cls(
            options=options,
            outputs=[*_stock_outputs(tokenizer, options), *more],
            add_special_tokens=options.get("add_special_tokens", True),
            split_special_tokens=split_special_tokens,
            pre_split=options.get("is_split_into_words", False),
            overflow=bool(options.get("return_overflowing_tokens")),
            truncation=_truncation(tokenizer, options),
            padding=_padding(tokenizer, options),
            tensor_type=options.get("return_tensors"),
        )

    def choose_path(self, snapshot: Snapshot, splitter: Splitter, request: Request) -> None:
        """Take a valid plan off the stock path, if a faster one gives what the backend would."""
        _, _, text_count, is_short = request
        by_word = isinstance(splitter, WordSplitter)
        if by_word:
            is_served = self.pre_split and not (is_short or self.overflow or self._needs_offsets())
        else:
            is_served = splitter.has_positions or not self.extra
        if text_count is None or not is_served:
            return
        template = self._learn_template(snapshot, text_count)
        text_slots = [slot for slot in template.slots if slot.side is not None]
        if sorted(slot.side or 0 for slot in text_slots) != list(range(text_count)):
            return  # The post-processor repeats a text, or leaves one out.
        if self.truncation and self.truncation.max_length - template.special_count < text_count:
            return  # The backend has rules of its own for a text that gets no room at all.

        # Other post-processors trim offsets, and other templates treat overflow differently.
        has_usual_order = all(
            slot.side == slot.type_id == number for number, slot in enumerate(text_slots)
        )
        self.has_positions = (
            splitter.has_positions
            and isinstance(snapshot.backend.post_processor, processors.TemplateProcessing)
            and has_usual_order
        )
        wants_words = any(name in self.outputs for name in WORD_AND_SEQUENCE_IDS)
        needs_arrays = self.pre_split or self.overflow or wants_words
        needs_positions = needs_arrays or OFFSETS in self.outputs
        if needs_positions and not (self.has_positions or by_word):
            return

        self.template = template
        if needs_arrays or self.options.get("return_length") or not is_short:
            self.path = EncodingPath.ARRAYS
        else:
            self.path = EncodingPath.PLAIN_PYTHON

    def _needs_offsets(self) -> bool:
        return OFFSETS in self.outputs or any(output.by_character for output in self.extra.values())

    def for_one_call(self) -> "Plan":
        """Return the plan with outputs to which a call can add rows, and which go with the call."""
        extra = {
            name: output.for_one_call() if output.adds_rows else output
            for name, output in self.extra.items()
        }
        return replace(self, extra=extra)

    def for_output(self, name: str) -> "Plan":
        """The same plan for one other output alone, such as `word_ids`."""
        if name not in self._narrowed:
            assert self.template
            template = Template(self.template.slots, [name], self.padding, {})
            self._narrowed[name] = replace(
                self, outputs=[name], template=template, extra={}, _narrowed={}
            )
        return self._narrowed[name]

    def _learn_template(self, snapshot: Snapshot, text_count: int) -> Template:
        # Turning truncation on has the backend refuse a stride that no row could have.
        with snapshot.configured(self.split_special_tokens, self.truncation) as backend:
            backend.no_truncation()
            texts = ["a"] * text_count
            example = backend.encode(*texts, add_special_tokens=self.add_special_tokens)
        return Template.learn(example, self.outputs, self.padding, self.extra)

    def is_valid(self) -> bool:
        """If not, the stock tokenizer gets the call, and raises its usual error."""
        switches = [self.add_special_tokens, self.split_special_tokens, self.pre_split]
        sizes: list[int | None] = []
        directions = []
        if self.truncation:
            sizes += [self.truncation.max_length, self.truncation.stride]
            directions.append(self.truncation.direction)
        if self.padding:
            sizes += [self.padding.length, self.padding.pad_to_multiple_of]
            directions.append(self.padding.direction)
        return (
            UNDERSTOOD.issuperset(self.options)
            and all(type(switch) is bool for switch in switches)
            and all(size is None or (type(size) is int and 0 <= size < 2**31) for size in sizes)
            and all(direction in ("left", "right") for direction in directions)
        )


def _stock_outputs(tokenizer: PreTrainedTokenizerFast, options: dict[str, Any]) -> list[str]:
    outputs = ["input_ids"]
    for name in ("token_type_ids", "attention_mask"):
        wanted = options.get(f"return_{name}")
        if wanted or (wanted is None and name in tokenizer.model_input_names):
            outputs.append(name)
    if options.get("return_special_tokens_mask"):
        outputs.append("special_tokens_mask")
    if options.get("return_offsets_mapping"):
        outputs.append(OFFSETS)
    return outputs


def _truncation(tokenizer: PreTrainedTokenizerFast, options: dict[str, Any]) -> Truncation | None:
    strategy = options.get("truncation_strategy", _NO_TRUNCATION)
    if strategy is _NO_TRUNCATION:
        return None
    stride = options.get("stride", 0)
    return Truncation(options["max_length"], stride, strategy.value, tokenizer.truncation_side)


def _padding(tokenizer: PreTrainedTokenizerFast, options: dict[str, Any]) -> Padding | None:
    strategy = options.get("padding_strategy", _NO_PADDING)
    if strategy is _NO_PADDING:
        return None
    side = options.get("padding_side")
    return Padding(
        length=options.get("max_length") if strategy is PaddingStrategy.MAX_LENGTH else None,
        pad_to_multiple_of=options.get("pad_to_multiple_of"),
        direction=tokenizer.padding_side if side is None else side,
        pad_id=tokenizer.pad_token_id,
        pad_type_id=tokenizer.pad_token_type_id,
        pad_token=tokenizer.pad_token,
    )
