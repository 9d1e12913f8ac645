"""What the tokenizer, or what stands in its place, and the collator's options decide."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from transformers import PreTrainedTokenizerBase
from transformers.tokenization_utils_base import LARGE_INTEGER
from transformers.utils.generic import PaddingStrategy, to_py_obj

from extra_tokenizers import compat
from extra_tokenizers.collators import arrays, names
from extra_tokenizers.collators.layout import Layout
from extra_tokenizers.collators.rows import Columns
from extra_tokenizers.ragged import Array, as_rows, lengths_of, round_up


@dataclass
class Rules:
    """`tokenizer` is a tokenizer or a feature extractor. `warn` takes a topic and a message."""

    tokenizer: Any
    strategy: PaddingStrategy
    max_length: int | None
    multiple: int | None
    warn: Callable[[str, str], None]

    def __post_init__(self) -> None:
        self.main: str = self.tokenizer.model_input_names[0]
        self.is_text = isinstance(self.tokenizer, PreTrainedTokenizerBase)
        if self.is_text and self.strategy == PaddingStrategy.MAX_LENGTH and self.max_length is None:
            self.max_length = self.tokenizer.model_max_length
            if self.tokenizer.model_max_length > LARGE_INTEGER:
                self.strategy = PaddingStrategy.DO_NOT_PAD
        self.pads = self.strategy != PaddingStrategy.DO_NOT_PAD

    def width(self, ids: Layout) -> int:
        """What token ids are padded to."""
        if self.is_text and ((pad_id := self.tokenizer.pad_token_id) is None or pad_id < 0):
            raise ValueError(
                "The tokenizer has no padding token. Set one, for example with "
                "`tokenizer.pad_token = tokenizer.eos_token`."
            )
        longest, limit = max(ids.lengths.data, default=0), self.max_length
        if limit is not None and longest > limit:
            self.warn(
                "max_length",
                f"A row of {ids.name!r} has {longest} tokens, more than max_length={limit}. "
                "Nothing is cut, so such batches are wider. To cut, tokenize with truncation=True.",
            )
        if limit is not None and self.strategy == PaddingStrategy.MAX_LENGTH:
            if ids.lengths.min() == longest > round_up(limit, self.multiple):
                return longest  # The parent succeeds on these, and leaves them as they are.
            longest = max(longest, limit)
        return round_up(longest, self.multiple)

    def padded_by_owner(
        self, columns: Columns, main: Layout | None, declared: Collection[str]
    ) -> dict[str, Array]:
        """What a feature extractor pads, or a tokenizer with rules of its own, such as LUKE's."""
        if main is None:
            return {}
        if not self.is_text:
            own = {name: columns[name] for name in (self.main, "attention_mask") if name in columns}
            return dict(self._pad(own, self.max_length, self.multiple, return_tensors="np"))
        if not (self.pads and main.choices is None and compat.pads_by_own_rules(self.tokenizer)):
            return {}
        given = {
            name: to_py_obj(rows)
            for name, rows in columns.items()
            if name == self.main or name not in (*declared, *names.NEVER_PER_TOKEN)
            if arrays.are_numeric_sequences(rows)
            if name != "attention_mask" or not main.matches_inside(rows)
        }
        width, multiple = self.width(main), self.multiple
        padded = self._pad(
            dict(given),
            width if self.strategy == PaddingStrategy.MAX_LENGTH else None,
            multiple if multiple and width % multiple == 0 else None,
        )
        return {
            name: as_rows(arrays.concatenate(rows, 0), lengths_of(rows))
            for name, rows in padded.items()
            if name not in declared and (name in given or name not in columns)
            if [*map(len, rows)] != [*map(len, given.get(name, ()))]
        }

    def _pad(self, columns: Any, max_length: int | None, multiple: int | None, **more: Any) -> Any:
        options = {"max_length": max_length, "pad_to_multiple_of": multiple}
        return self.tokenizer.pad(columns, padding=self.strategy, **options, **more)


def part_that_pads(given: Any, columns: Collection[str]) -> Any:
    """A processor's feature extractor if the rows are its own, or else its tokenizer."""
    if isinstance(given, PreTrainedTokenizerBase):
        return given
    extractor, tokenizer = vars(given).get("feature_extractor"), vars(given).get("tokenizer")
    if hasattr(extractor, "pad") and extractor.model_input_names[0] in columns:
        # A processor that pads does so by its feature extractor, whatever else the rows have.
        return extractor if hasattr(given, "pad") or "input_ids" not in columns else tokenizer
    return given if tokenizer is None else tokenizer
