"""Telling how far the int8 model agrees with torch, on what the task returns.

Tokens are not counted: most are outside any entity, so a tagger that found nothing would agree on
nearly all of them.
"""

from collections.abc import Callable, Hashable, Iterator, Set as AbstractSet
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from transformers import AutoTokenizer

from extra_tokenizers.chinesebert import tasks
from extra_tokenizers.export.checking import SAMPLES, in_batches
from extra_tokenizers.export.sentence_modules import EMBEDDING
from extra_tokenizers.export.sources import Source
from extra_tokenizers.runtime.exported import ExportedModel
from extra_tokenizers.spans.predict import predict_answers, predict_entities
from extra_tokenizers.utils.ragged import Array

_Batch: TypeAlias = dict[str, Array]
_MASK_EVERY = 7
"""A masked LM is asked for one token in so many, about as in its training."""


def describe(source: Source, folder: Path, lines: list[str]) -> str:
    """Run the int8 model on the user's lines, and return a sentence on how it did."""
    comparison = _Comparison(source, folder, lines)
    comparison.check_that_it_runs()
    if not lines:
        return "To see how often the int8 model agrees with torch, pass --check-on FILE"
    by_task: dict[tasks.Task, Callable[[], str]] = {
        tasks.ANSWERS: comparison.answers,
        tasks.CLASSIFIER: comparison.labels,
        tasks.ENCODER: comparison.embeddings,
        tasks.MASKED_LM: comparison.masked_tokens,
        tasks.MULTIPLE_CHOICE: comparison.choices,
        tasks.TAGGER: comparison.entities,
    }
    return by_task[source.task]()


class _Comparison:
    """The torch model and the int8 model, with a method that compares them for each task."""

    def __init__(self, source: Source, folder: Path, lines: list[str]) -> None:
        self._source = source
        self._int8 = ExportedModel.from_pretrained(folder, quantized=True)
        self._stock_tokenizer = AutoTokenizer.from_pretrained(folder)
        self._lines = lines

    def check_that_it_runs(self) -> None:
        for name, values in self._int8(**self._source.encode(list(SAMPLES))).items():
            if not np.isfinite(values).all():
                raise ValueError(f"The int8 model's {name} is not finite. Leave out --int8.")

    def entities(self) -> str:
        expected, actual = (
            {
                (row, entity["start"], entity["end"], entity["label"])
                for row, entities in enumerate(results)
                for entity in entities
            }
            for results in self._predict(partial(predict_entities, self._lines))
        )
        return _count("entities", expected, actual)

    def answers(self) -> str:
        cells = [line.split("\t", 1) for line in self._lines]
        if min(map(len, cells)) < 2:
            return _needs_tabs("a question, a tab and its context")
        rows = [{"question": question, "context": context} for question, context in cells]
        expected, actual = (
            np.array([(answer["start"], answer["end"]) for answer in answers])
            for answers in self._predict(partial(predict_answers, rows))
        )
        return _count_same("answers", (expected == actual).all(axis=1))

    def labels(self) -> str:
        """Compare labels, or a regression's or reranker's logits. A line with a tab is a pair."""
        cells = [line.split("\t", 1) for line in self._lines]
        batches = [self._source.encode(*([text] for text in texts)) for texts in cells]
        expected, actual = map(np.concatenate, zip(*self._logits(batches), strict=True))
        problem_type = self._source.model.config.problem_type
        if problem_type == "multi_label_classification":
            return _count("labels", _places(expected > 0), _places(actual > 0))
        if problem_type == "regression" or expected.shape[1] == 1:
            errors = np.abs(actual - expected)
            return (
                f"On your texts, the int8 model's logits differ from torch's by "
                f"{errors.mean():.1e} on average, and by {errors.max():.1e} at most"
            )
        return _count_same("labels", expected.argmax(-1) == actual.argmax(-1))

    def choices(self) -> str:
        cells = [line.split("\t") for line in self._lines]
        if min(map(len, cells)) < 3:
            return _needs_tabs("a question and its choices, with tabs between them")
        batches = [self._source.encode([first] * len(rest), rest) for first, *rest in cells]
        is_same = [ours.argmax() == torchs.argmax() for torchs, ours in self._logits(batches)]
        return _count_same("choices", np.array(is_same))

    def masked_tokens(self) -> str:
        mask_id = self._source.tokenizer.mask_token_id
        is_same = []
        for texts in in_batches(self._lines):
            batch = self._source.encode(texts)
            ids = batch["input_ids"]
            is_text = ~np.isin(ids, self._source.tokenizer.all_special_ids)
            ids[is_text & (is_text.cumsum(axis=1) % _MASK_EVERY == 1)] = mask_id
            ((expected, actual),) = self._logits([batch])
            is_same.append((expected.argmax(-1) == actual.argmax(-1))[ids == mask_id])
        return _count_same("predictions for masked tokens", np.concatenate(is_same))

    def embeddings(self) -> str:
        embedder = self._source.embedder
        name = EMBEDDING if embedder else "last_hidden_state"
        by_batch = []
        for texts in in_batches(self._lines):
            batch = self._source.encode(texts)
            actual = self._int8(**batch)[name]
            if embedder:
                by_batch.append(_cosines(embedder.encode(texts), actual))
            else:
                by_token = _cosines(self._source.run(batch)[name], actual)
                by_batch.append(by_token[batch["attention_mask"] != 0])
        cosines = np.concatenate(by_batch)
        return (
            f"On your texts, the int8 model's {name} has a cosine to torch's of "
            f"{cosines.mean():.4f} on average, and {cosines.min():.4f} at worst"
        )

    def _predict(self, predict: Callable[..., Any]) -> tuple[Any, Any]:
        """Return what a function such as `predict_entities` gives with torch, and with int8."""
        tokenizer = self._stock_tokenizer
        return predict(self._source.model, tokenizer), predict(self._int8, tokenizer)

    def _logits(self, batches: list[_Batch]) -> Iterator[tuple[Array, Array]]:
        """Yield each batch's logits from torch, and from the int8 model."""
        for batch in batches:
            yield self._source.run(batch)["logits"], self._int8(**batch)["logits"]


def _count(things: str, expected: AbstractSet[Hashable], actual: AbstractSet[Hashable]) -> str:
    """Describe results of which a text can have any number, so that none found is no agreement."""
    if not expected:
        return (
            f"torch finds no {things} in your texts, and the int8 model finds {len(actual):,}. "
            "Check on texts that have some"
        )
    shared = len(expected & actual)
    return (
        f"On your texts, the int8 model finds {shared:,} of torch's {len(expected):,} {things} "
        f"({shared / len(expected):.1%}), and {len(actual - expected):,} others"
    )


def _count_same(things: str, is_same: Array) -> str:
    """Describe results of which each model gives exactly one."""
    if not len(is_same):
        return f"Your texts give no {things} to compare"
    return (
        f"On your texts, the int8 model gives {is_same.sum():,} of torch's {len(is_same):,} "
        f"{things} ({is_same.mean():.1%})"
    )


def _needs_tabs(layout: str) -> str:
    return f"The int8 model was not compared with torch. For that, each line must be {layout}"


def _places(is_set: Array) -> set[int]:
    return set(np.flatnonzero(is_set).tolist())


def _cosines(first: Array, second: Array) -> Array:
    norms = np.linalg.norm(first, axis=-1) * np.linalg.norm(second, axis=-1)
    cosines: Array = (first * second).sum(axis=-1) / norms
    return cosines
