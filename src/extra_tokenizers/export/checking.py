"""Checking that an export's tokenizer and float model give what the source gives."""

from pathlib import Path

import numpy as np
from tokenizers import Tokenizer
from transformers import AutoTokenizer, PreTrainedTokenizerBase

from extra_tokenizers.export.sentence_modules import EMBEDDING
from extra_tokenizers.export.sources import Source
from extra_tokenizers.runtime.exported import ExportedModel
from extra_tokenizers.utils.ragged import Array

TOLERANCE = 1e-4
"""The difference allowed, as a share of the largest output or of 1, whichever is more.

Rounding is far below it, and a wrong reading far above.
"""
SAMPLES = (
    "猫",
    "银行行长在重庆，他觉得这首音乐值得一听。",
    "Café 2024: 銀行在長沙 🎉 还不还？",
    "他们长大了，得去一趟西藏，" * 12,
)
_BATCH_SIZE = 4


def check(source: Source, folder: Path, own_texts: list[str]) -> float:
    """Return the largest difference from torch. Raise ValueError if the export is off."""
    tokenizer = source.tokenizer
    phrases = source.reading["phrases"] if source.reading else {}
    own_words = [*phrases, *tokenizer.get_added_vocab()]
    samples = [*SAMPLES, "，".join(own_words[-40:])]
    stock_tokenizer = AutoTokenizer.from_pretrained(folder)
    _check_ids(tokenizer, stock_tokenizer, folder, samples + own_texts)

    exported = ExportedModel.from_pretrained(folder, quantized=False)
    groups = [samples[:1], samples, *in_batches(own_texts)]
    batches = [*map(source.encode, groups), source.encode(samples[:3], pairs=samples[-3:])]
    differences = [_compare_outputs(source, exported, batch) for batch in batches]
    if source.embedder:
        too_long = "，".join(SAMPLES) + " a" * source.max_length
        for texts in [*groups, [too_long]]:
            batch = stock_tokenizer(texts, padding=True, truncation=True, return_tensors="np")
            actual = exported(**batch)[EMBEDDING]
            differences.append(_difference(EMBEDDING, source.embedder.encode(texts), actual))
    return max(differences)


def in_batches(texts: list[str]) -> list[list[str]]:
    """Split texts into small batches of similar length."""
    texts = sorted(texts, key=len)
    return [texts[start : start + _BATCH_SIZE] for start in range(0, len(texts), _BATCH_SIZE)]


def _check_ids(
    tokenizer: PreTrainedTokenizerBase,
    stock_tokenizer: PreTrainedTokenizerBase,
    folder: Path,
    texts: list[str],
) -> None:
    """Compare the ids with those of transformers' stock class, and of `tokenizer.json` alone."""
    expected = tokenizer(texts, verbose=False)["input_ids"]
    backend = Tokenizer.from_file(str(folder / "tokenizer.json"))
    backend.encode_special_tokens = tokenizer.split_special_tokens
    by_backend = [encoding.ids for encoding in backend.encode_batch(texts)]
    by_class = stock_tokenizer(texts, verbose=False)["input_ids"]
    for text, *ids in zip(texts, expected, by_backend, by_class, strict=True):
        if not ids[0] == ids[1] == ids[2]:
            raise ValueError(f"A stock tokenizer gives other ids for {text[:40]!r}.")


def _compare_outputs(source: Source, exported: ExportedModel, batch: dict[str, Array]) -> float:
    """Return the largest difference in any of the model's outputs, outside the padding."""
    actual = exported(**batch)
    differences = []
    for name, expected in source.run(batch).items():
        is_per_token = source.task.is_per_token and name != "pooler_output"
        kept = batch["attention_mask"] != 0 if is_per_token else slice(None)
        differences.append(_difference(name, expected[kept], actual[name][kept]))
    return max(differences)


def _difference(name: str, expected: Array, actual: Array) -> float:
    if actual.shape != expected.shape:
        raise ValueError(f"The export's {name} is {actual.shape}, but torch's {expected.shape}.")
    difference = float(np.abs(actual - expected).max())
    if not difference <= TOLERANCE * max(1, np.abs(expected).max()):  # NaN fails too.
        raise ValueError(f"The export's {name} differs from torch's by {difference:.1e}.")
    return difference
