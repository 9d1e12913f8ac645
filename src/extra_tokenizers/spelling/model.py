"""A masked language model's probabilities for Han characters."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import numpy as np
import transformers
from transformers import PreTrainedTokenizerBase

from extra_tokenizers.checkpoint.files import FilePath
from extra_tokenizers.checkpoint.source import download_errors
from extra_tokenizers.chinesebert.model.weights import is_fusion
from extra_tokenizers.chinesebert.pinyin_ids import PINYIN
from extra_tokenizers.pinyin.han import is_han
from extra_tokenizers.utils.inference import evaluating, input_device, max_tokens
from extra_tokenizers.utils.optional import require
from extra_tokenizers.utils.ragged import Array

# English BERT has 500 Han characters, in under 2% of its tokens. Everyday Chinese needs 3,000.
_ENOUGH_CHARS = 3000
_ENOUGH_SHARE = 0.05


def load(name: FilePath, options: dict[str, Any]) -> tuple[Any, Any]:
    """A checkpoint's model and tokenizer."""
    require("torch", "SpellingCorrector")
    options = {"trust_remote_code": False} | options
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()  # Its report on the weights is read here instead.
    try:
        with download_errors(f"Could not load {name}"):
            model, report = transformers.AutoModelForMaskedLM.from_pretrained(
                name, output_loading_info=True, **options
            )
            _check_report(name, report)
            where = {key: options[key] for key in options if key not in ("dtype", "device_map")}
            return model, transformers.AutoTokenizer.from_pretrained(name, **where)
    finally:
        transformers.logging.set_verbosity(verbosity)


def _check_report(name: FilePath, report: dict[str, Any]) -> None:
    """Refuse a model that was not loaded whole."""
    if report["missing_keys"]:
        missing = min(report["missing_keys"])
        raise ValueError(f"{name} is no trained masked language model: its weights lack {missing}.")
    if any(map(is_fusion, report["unexpected_keys"])):
        raise ValueError(
            f"{name} has ChineseBERT's weights, but its config.json names another architecture. "
            "Run `extra-tokenizers convert` on it first."
        )


def _is_causal(model: Any) -> bool:
    """BART generates too, but its encoder sees the whole text."""
    generates = getattr(model, "can_generate", bool)()
    has_masked_kind = type(model.config) in transformers.MODEL_FOR_MASKED_LM_MAPPING
    return getattr(model.config, "is_decoder", False) or (generates and not has_masked_kind)


class HanModel:
    """A model and its tokenizer. A character is known by its index in `chars`."""

    def __init__(self, model: Any, tokenizer: PreTrainedTokenizerBase) -> None:
        if getattr(model, "get_output_embeddings", lambda: None)() is None:
            raise ValueError(f"A {type(model).__name__} has no masked language model's head.")
        if _is_causal(model):
            raise ValueError(
                f"This {type(model).__name__} is a causal model, or has is_decoder=True, so it "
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
        if size > model.config.vocab_size:
            raise ValueError(
                f"The tokenizer has {size} tokens, the model {model.config.vocab_size}."
            )
        self.model = model
        self.tokenizer = tokenizer
        self.ids = np.array([vocab[char] for char in self.chars])
        self.index_of = np.full(size, -1)
        """Each token id's index in `chars`, or -1."""
        self.index_of[self.ids] = np.arange(len(self.ids))
        self.max_length = max_tokens(model, tokenizer)

    def encode(self, texts: list[str]) -> tuple[dict[str, Array], Array, Array]:
        """The model's inputs, the text that each row comes from, and the tokens' offsets."""
        encoded = self.tokenizer(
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
        """For each text and position, the log-probability of any character under a mask there."""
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
        """A character that the tokenizer lacks, or drops, has no probability."""
        index = bisect_left(self.chars, char)
        if log_probabilities is None or self.chars[index : index + 1] != [char]:
            return -math.inf
        return float(log_probabilities[index])

    def log_probabilities(self, inputs: dict[str, Array], rows: Array, columns: Array) -> Array:
        """Each character's log-probability at each of these places. Other rows are not run."""
        used, rows = np.unique(rows, return_inverse=True)
        width = inputs["attention_mask"][used].sum(axis=1).max()
        batch = self._tensors({name: values[used, :width] for name, values in inputs.items()})
        with evaluating(self.model):
            if self._head is None:
                logits = self.model(**batch)[0][rows, columns]
            else:
                logits = self._head(self.model.base_model(**batch)[0][rows, columns])
            return logits.float().log_softmax(-1)[:, self.ids].cpu().numpy()  # type: ignore[no-any-return]

    @cached_property
    def _head(self) -> Any:
        """The layers after the encoder, if they give the model's own logits for single positions.

        They are a fifth of a pass, and most positions are not needed. transformers has no common
        name for them, so they are tried on a few characters.
        """
        torch = require("torch", "SpellingCorrector")
        model = self.model
        head = torch.nn.Sequential(
            *(child for child in model.children() if child is not model.base_model)
        )
        batch = self._tensors(self.tokenizer(["".join(self.chars[:4])], return_tensors="np"))
        with suppress(AttributeError, IndexError, RuntimeError, TypeError, ValueError):
            whole = model(**batch)[0][0, 1:]
            alone = head(model.base_model(**batch)[0][0, 1:])
            # Matmul rounding varies with the shape.
            rounding = 1e-4 + 4 * torch.finfo(whole.dtype).eps
            if len(head) and (alone - whole).abs().max() <= rounding * whole.abs().max():
                return head
        return None

    def _tensors(self, arrays: Mapping[str, Array]) -> dict[str, Any]:
        from_numpy = require("torch", "SpellingCorrector").from_numpy
        return {
            name: from_numpy(values).to(input_device(self.model)) for name, values in arrays.items()
        }

    def put(self, inputs: dict[str, Array], rows: Array, columns: Array, ids: int | Array) -> None:
        """Write token ids at these places, with their own pinyin. A mask has none."""
        inputs["input_ids"][rows, columns] = ids
        if PINYIN in inputs:
            read = self.tokenizer.convert_ids_to_pinyin_ids(inputs["input_ids"])
            inputs[PINYIN][rows, columns] = read[rows, columns]
