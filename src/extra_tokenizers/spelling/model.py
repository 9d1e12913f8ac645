"""A masked language model's probabilities for Han characters."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np
from transformers import PreTrainedTokenizerBase

from extra_tokenizers.chinesebert.pinyin_ids import PINYIN
from extra_tokenizers.pinyin.han import is_han
from extra_tokenizers.runtime.interface import Runtime
from extra_tokenizers.runtime.models import Model, runtime_of
from extra_tokenizers.runtime.private_backend import with_private_backend
from extra_tokenizers.utils.ragged import Array

# English BERT has 500 Han characters, in under 2% of its tokens. Everyday Chinese needs 3,000.
_ENOUGH_CHARS = 3000
_ENOUGH_SHARE = 0.05


class HanModel:
    """A model and its tokenizer. A character is known by its index in `chars`."""

    def __init__(self, model: Model, tokenizer: PreTrainedTokenizerBase) -> None:
        runtime = runtime_of(model)
        if not runtime.has_language_head():
            raise ValueError(f"A {runtime.name} has no masked language model's head.")
        if runtime.is_causal():
            raise ValueError(
                f"This {runtime.name} is a causal model, or has is_decoder=True, so it "
                "cannot see the text after a typo. Use a masked language model."
            )
        if not getattr(tokenizer, "is_fast", False) or tokenizer.mask_token_id is None:
            raise ValueError("The tokenizer must be a fast one, and have a mask token.")
        vocab = tokenizer.get_vocab()
        self.chars = sorted(token for token in vocab if len(token) == 1 and is_han(token))
        if len(self.chars) < min(_ENOUGH_CHARS, _ENOUGH_SHARE * len(vocab)):
            raise ValueError(
                f"This is no Chinese vocabulary: of its {len(vocab):,} tokens, only "
                f"{len(self.chars):,} are Han characters."
            )
        size = max(vocab.values()) + 1
        if size > runtime.config.vocab_size:
            raise ValueError(
                f"The tokenizer has {size} tokens, the model {runtime.config.vocab_size}."
            )
        self.model = model
        self.tokenizer = tokenizer
        self.ids = np.array([vocab[char] for char in self.chars])
        self.index_of = np.full(size, -1)
        """Each token id's index in `chars`, or -1."""
        self.index_of[self.ids] = np.arange(len(self.ids))
        self.max_length = runtime.max_tokens(tokenizer)

    @cached_property
    def _runtime(self) -> Runtime:
        return runtime_of(self.model)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_runtime"}

    def encode(self, texts: list[str]) -> tuple[dict[str, Array], Array, Array]:
        """Return the model's inputs, the text that each row comes from, and the tokens' offsets."""
        with with_private_backend(self.tokenizer) as tokenizer:
            encoded = tokenizer(
                texts,
                padding=True,
                padding_side="right",
                truncation=True,
                max_length=self.max_length,
                return_overflowing_tokens=True,  # A character can be several tokens.
                return_offsets_mapping=True,
                return_attention_mask=True,
                split_special_tokens=True,
                return_tensors="np",
            )
        inputs = dict(encoded)
        text_of_row = inputs.pop("overflow_to_sample_mapping")
        offsets = inputs.pop("offset_mapping")
        return inputs, text_of_row, offsets

    def fill_in(
        self, blanks: list[tuple[str, int]], batch_size: int
    ) -> Iterator[Callable[[str], float]]:
        """Mask each text's position, and yield a function for any character's log-probability."""
        for start in range(0, len(blanks), batch_size):
            texts, positions = zip(*blanks[start : start + batch_size], strict=True)
            inputs, text_of_row, offsets = self.encode(list(texts))
            position_of_row = np.array(positions)[text_of_row, None]
            covers = (offsets[..., 0] <= position_of_row) & (position_of_row < offsets[..., 1])
            rows, columns = covers.nonzero()
            self.put(inputs, rows, columns, self.tokenizer.mask_token_id)
            by_token = self.log_probabilities(inputs, rows, columns)
            by_text = dict(zip(text_of_row[rows].tolist(), by_token, strict=True))
            for number in range(len(texts)):
                yield partial(self._log_probability_of, by_text.get(number))

    def _log_probability_of(self, log_probabilities: Array | None, char: str) -> float:
        """Look up a character. One that the tokenizer lacks or drops has the probability 0."""
        index = bisect_left(self.chars, char)
        if log_probabilities is None or self.chars[index : index + 1] != [char]:
            return -math.inf
        return float(log_probabilities[index])

    def log_probabilities(self, inputs: dict[str, Array], rows: Array, columns: Array) -> Array:
        """Return each character's log-probability at these places. Other rows are not run."""
        if self._runtime.ignores_padding():
            return self._run(inputs, rows, columns)
        # Padding would change this model's result, so only equally long rows run together.
        lengths = inputs["attention_mask"].sum(axis=1)[rows]
        result = np.empty((len(rows), len(self.ids)), np.float32)
        for length in np.unique(lengths):
            chosen = lengths == length
            result[chosen] = self._run(inputs, rows[chosen], columns[chosen])
        return result

    def _run(self, inputs: dict[str, Array], rows: Array, columns: Array) -> Array:
        used, rows = np.unique(rows, return_inverse=True)
        width = inputs["attention_mask"][used].sum(axis=1).max()
        runtime = self._runtime
        names = runtime.accepted_inputs(list(inputs))
        batch = {name: inputs[name][used, :width] for name in names}
        with runtime.predicting():
            return runtime.log_probabilities(batch, rows, columns, self.ids)

    def put(self, inputs: dict[str, Array], rows: Array, columns: Array, ids: int | Array) -> None:
        """Write token ids at these places, with their own pinyin. A mask has none."""
        inputs["input_ids"][rows, columns] = ids
        if PINYIN in inputs:
            read = self.tokenizer.convert_ids_to_pinyin_ids(inputs["input_ids"])
            inputs[PINYIN][rows, columns] = read[rows, columns]
