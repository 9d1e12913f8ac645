"""Running an export beside the model that it came from."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer
from transformers import AutoTokenizer

from extra_tokenizers.export.sources import ANSWERS, ENCODER, MULTIPLE_CHOICE, Head
from extra_tokenizers.runtime.exported import INPUTS, INT8_FILE, ExportedModel
from extra_tokenizers.utils.ragged import Array

TOLERANCE = 1e-4
"""Of the largest output, or of 1. Rounding is far below that, and a wrong reading far above."""
_SAMPLES = (
    "猫",
    "银行行长在重庆，他觉得这首音乐值得一听。",
    "Café 2024: 銀行在長沙 🎉 还不还？",
    "他们长大了，得去一趟西藏，" * 12,
)
_BATCH_SIZE = 4


def check(
    model: Any,
    tokenizer: Any,
    head: Head,
    folder: Path,
    own_texts: list[str],
    report: Callable[[str], None],
) -> None:
    """Raises ValueError if the tokenizer or the float model is off. Reports on the int8 model."""
    own_words = [*getattr(tokenizer, "phrases", ()), *tokenizer.get_added_vocab()]
    samples = [*_SAMPLES, "，".join(own_words[-40:])]
    _check_ids(tokenizer, folder, samples + own_texts)
    exact = ExportedModel.from_pretrained(folder, quantized=False)
    int8 = ExportedModel.from_pretrained(folder) if (folder / INT8_FILE).exists() else None

    def compare(batch: dict[str, Array]) -> tuple[float, dict[str, Array]]:
        with torch.no_grad():
            tensors = {name: torch.from_numpy(values) for name, values in batch.items()}
            outputs = model(**tensors, return_dict=True)
        expected = {name: outputs[name].numpy() for name in head.outputs}
        return _difference(expected, exact(**batch), batch["attention_mask"], head), expected

    largest = 0.0
    agreements: list[Array] = []
    # One text, several, and pairs. The int8 model is judged on the user's texts if there are any.
    groups = [(samples[:1], None), (samples, None), (samples[:3], samples[-3:])]
    groups += [(texts, None) for texts in _in_batches(own_texts)]
    for number, (texts, pairs) in enumerate(groups):
        batch = _encode(model, tokenizer, texts, pairs, head)
        difference, expected = compare(batch)
        largest = max(largest, difference)
        if int8 and (number >= 3 or not own_texts):
            agreements.append(_agreement(expected, int8(**batch), batch["attention_mask"], head))
    report(f"The float model differs from torch by at most {largest:.1e}")
    if agreements:
        report(_describe(np.concatenate(agreements), head, bool(own_texts)))


def sample_batch(model: Any, tokenizer: Any, head: Head) -> dict[str, Array]:
    return _encode(model, tokenizer, list(_SAMPLES), None, head)


def _in_batches(texts: list[str]) -> Iterator[list[str]]:
    texts = sorted(texts, key=len)
    return (texts[start : start + _BATCH_SIZE] for start in range(0, len(texts), _BATCH_SIZE))


def _check_ids(tokenizer: Any, folder: Path, texts: list[str]) -> None:
    expected = tokenizer(texts, verbose=False)["input_ids"]
    backend = Tokenizer.from_file(str(folder / "tokenizer.json"))
    backend.encode_special_tokens = tokenizer.split_special_tokens
    by_backend = [encoding.ids for encoding in backend.encode_batch(texts)]
    by_class = AutoTokenizer.from_pretrained(folder)(texts, verbose=False)["input_ids"]
    for text, *ids in zip(texts, expected, by_backend, by_class, strict=True):
        if not ids[0] == ids[1] == ids[2]:
            raise ValueError(f"A stock tokenizer gives other ids for {text[:40]!r}.")


def _encode(
    model: Any, tokenizer: Any, texts: list[str], pairs: list[str] | None, head: Head
) -> dict[str, Array]:
    """For multiple choice, the texts are one question's choices."""
    encoded = tokenizer(
        texts,
        pairs,
        padding=True,
        truncation=True,
        max_length=min(tokenizer.model_max_length, model.config.max_position_embeddings),
        return_token_type_ids=True,
        return_attention_mask=True,
        return_tensors="np",
    )
    return {
        name: encoded[name][None] if head == MULTIPLE_CHOICE else encoded[name] for name in INPUTS
    }


def _difference(
    expected: dict[str, Array], actual: dict[str, Array], mask: Array, head: Head
) -> float:
    """The largest in any output, outside the padding. Raises ValueError if it is too large."""
    largest = 0.0
    for name, values in expected.items():
        is_per_token = head.is_per_token and name != "pooler_output"
        differences = np.abs(actual[name] - values)
        difference = float((differences[mask != 0] if is_per_token else differences).max())
        if not difference <= TOLERANCE * max(1, np.abs(values).max()):  # NaN fails too.
            raise ValueError(f"The export's {name} differs from torch's by {difference:.1e}.")
        largest = max(largest, difference)
    return largest


def _agreement(
    expected: dict[str, Array], actual: dict[str, Array], mask: Array, head: Head
) -> Array:
    """Whether each prediction is the same. For an encoder or a score, how near each is."""
    is_token = mask != 0
    first, second = expected[head.outputs[0]], actual[head.outputs[0]]
    if head.suffix == ENCODER.suffix:
        first, second = first[is_token], second[is_token]
        norms = np.linalg.norm(first, axis=-1) * np.linalg.norm(second, axis=-1)
        return (first * second).sum(axis=-1) / norms  # type: ignore[no-any-return]
    if head == ANSWERS:
        same = [
            np.where(is_token, expected[name], -np.inf).argmax(-1)
            == np.where(is_token, actual[name], -np.inf).argmax(-1)
            for name in head.outputs
        ]
        return np.logical_and(*same)  # type: ignore[no-any-return]
    if first.shape[-1] == 1 and head != MULTIPLE_CHOICE:
        return np.abs(first - second)[is_token if head.is_per_token else ...].ravel()  # type: ignore[no-any-return]
    is_same = first.argmax(-1) == second.argmax(-1)
    return is_same[is_token] if head.is_per_token else is_same  # type: ignore[no-any-return]


def _describe(agreement: Array, head: Head, has_own_texts: bool) -> str:
    where = "your texts" if has_own_texts else "sample texts (pass --check-on FILE for your own)"
    if head.suffix == ENCODER.suffix:
        return f"The int8 model's mean cosine to torch is {agreement.mean():.4f} on {where}"
    if agreement.dtype != bool:
        return f"The int8 model's scores differ by {agreement.mean():.1e} on average on {where}"
    unit = "tokens" if head.is_per_token and head != ANSWERS else "predictions"
    return (
        f"The int8 model agrees with torch on {agreement.mean():.1%} of {len(agreement):,} {unit} "
        f"of {where}"
    )
