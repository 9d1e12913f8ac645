"""Scoring predicted entities and answers against the raw data."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Mapping
from functools import cache
from typing import Any

from extra_tokenizers.dataset import column_of
from extra_tokenizers.pinyin.han import HAN
from extra_tokenizers.spans import annotations, tags
from extra_tokenizers.spans.annotations import EntityReader
from extra_tokenizers.spans.notes import Notes
from extra_tokenizers.utils.containers import as_list

_ARTICLE = re.compile(r"\b(a|an|the)\b")
_TOKEN = re.compile(rf"[{HAN}]|[^\s{HAN}]+")


def score_entities(
    data: Any,
    predictions: Any,
    *,
    text: str = "text",
    entities: str = "entities",
    labels: Any = None,
) -> dict[str, float]:
    """`precision`, `recall` and `f1` over all entities, and for each type such as `LOC_f1`.

    An entity is right if its start, end and label are, as in seqeval's default mode.

    Args:
        data: The raw rows, in any form that `encode_entities` takes. Gold spans may overlap.
        predictions: A list of entities for each row, as `predict_entities` gives.
        labels: Needed only to name integer tags in a column without a `ClassLabel`.
    """
    texts = column_of(data, text)
    entries = column_of(data, entities)
    predictions = _one_for_each(predictions, len(texts))
    scheme = tags.Scheme([tags.OUTSIDE] if labels is None else labels)
    spelled = {tag for entry in entries for tag in as_list(entry) or () if isinstance(tag, str)}
    reader = EntityReader(
        tags.parse(spelled) | scheme.by_name,
        [] if labels is None else scheme.names,
        annotations.class_names_of((getattr(data, "features", None) or {}).get(entities)),
    )
    gold = Counter[str]()
    predicted = Counter[str]()
    right = Counter[str]()
    notes = Notes()
    for row, (own_text, entry, found) in enumerate(zip(texts, entries, predictions, strict=True)):
        with annotations.naming(entities, row):
            true = {*reader.read(entry, own_text, counts := Counter[str]())}
        with annotations.naming("predictions", row):
            guessed = {*map(annotations.read_span, annotations.items_of(found))}
        notes.add(counts, row)
        for counter, spans in ((gold, true), (predicted, guessed), (right, true & guessed)):
            counter.update(span.label for span in spans)
    notes.warn(stacklevel=2)
    scores = {
        "precision": right.total() / max(predicted.total(), 1),
        "recall": right.total() / max(gold.total(), 1),
        "f1": _f1(right.total(), predicted.total(), gold.total()),
    }
    types = sorted(filter(None, gold | predicted))
    return scores | {f"{each}_f1": _f1(right[each], predicted[each], gold[each]) for each in types}


def score_answers(data: Any, predictions: Any, *, answers: str = "answers") -> dict[str, float]:
    """SQuAD's `exact_match` and `f1`, by the best of each question's gold answers.

    Case, punctuation and English articles are ignored, and each Han character is a token. An empty
    answer is right for an unanswerable question.

    Args:
        data: The raw rows. Only the `answers` column is read.
        predictions: For each row, a result of `predict_answers` or just its text. Of several
            answers, the first counts.
    """
    entries = column_of(data, answers)
    exact_match = f1 = 0.0
    for row, found in enumerate(_one_for_each(predictions, len(entries))):
        with annotations.naming(answers, row):
            gold = annotations.read_answers(entries[row], needs_start=False)
        options = [tokens for text, _ in gold if (tokens := _tokens(text))] or [[]]
        guess = _tokens(_text_of(found, row))
        exact_match += guess in options
        f1 += max(_token_f1(guess, each) for each in options)
    count = max(len(entries), 1)
    return {"exact_match": exact_match / count, "f1": f1 / count}


def _one_for_each(predictions: Any, count: int) -> list[Any]:
    items = as_list(predictions)
    if items is None:
        raise TypeError(f"predictions must be a list, not a {type(predictions).__name__}.")
    if len(items) != count:
        raise ValueError(f"data has {count} rows, but there are {len(items)} predictions.")
    return items


def _f1(right: int, predicted: int, gold: int) -> float:
    return 2 * right / max(predicted + gold, 1)


def _token_f1(guess: list[str], gold: list[str]) -> float:
    shared = (Counter(guess) & Counter(gold)).total()
    return 1.0 if guess == gold else _f1(shared, len(guess), len(gold))


def _text_of(prediction: Any, row: int) -> str:
    best = prediction[0] if isinstance(prediction, list) and prediction else prediction
    text = best.get("text") if isinstance(best, Mapping) else best
    if not isinstance(text, str):
        raise ValueError(f"predictions, row {row}: expected an answer, but found {prediction!r}.")
    return text


def _tokens(text: str) -> list[str]:
    """The tokens by which answers are compared.

    >>> _tokens("The 《三体》 e-Book")
    ['三', '体', 'ebook']
    """
    text = "".join(char for char in text.lower() if not _is_punctuation(char))
    return _TOKEN.findall(_ARTICLE.sub(" ", text))


@cache
def _is_punctuation(char: str) -> bool:
    """SQuAD's ASCII list, its full-width forms, and Unicode's punctuation."""
    narrow = unicodedata.normalize("NFKC", char)
    return narrow in {*string.punctuation} or unicodedata.category(char).startswith("P")
