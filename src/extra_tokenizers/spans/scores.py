"""Scoring predicted entities and answers against the raw data."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import pairwise
from typing import Any

from extra_tokenizers.pinyin.han import HAN, count_han
from extra_tokenizers.spans import annotations, gold_answers, tags
from extra_tokenizers.spans.annotations import INTENTS, VERDICT, ColumnFormat, EntityReader
from extra_tokenizers.spans.notes import Notes
from extra_tokenizers.spans.repairs import OffsetUnit, trimmed
from extra_tokenizers.spans.tags import Labels, Span
from extra_tokenizers.utils.aliases import Split
from extra_tokenizers.utils.containers import as_list
from extra_tokenizers.utils.raw_rows import column_if_any, column_of

_ARTICLE = re.compile(r"\b(a|an|the)\b")
_TOKEN = re.compile(rf"[{HAN}]|[^\s{HAN}]+")


def score_entities(
    data: Split,
    predictions: Sequence[Sequence[Any]],
    *,
    text: str = "text",
    entities: str = "entities",
    labels: Labels | None = None,
    detailed: bool = False,
    offset_unit: OffsetUnit | None = None,
) -> dict[str, float]:
    """Compute `precision`, `recall` and `f1` over the entities, and an F1 per type, as `LOC_f1`.

    An entity is right if its start, end and label are. On BIO and BIOES tags that equals
    seqeval's default mode. Rows that Prodigy marks as rejected or ignored are left out.

    Args:
        data: The raw rows, in any form that `encode_entities` takes. Gold spans may overlap.
        predictions: For each row, a list of entities as `predict_entities` gives, a tag for each
            character or word, or what the token-classification pipeline gives.
        labels: Needed only to name integer tags, unless the column has a `ClassLabel`.
        detailed: Add each type's precision, recall and number of gold entities, such as
            `LOC_precision`, `LOC_recall` and `LOC_support`.
        offset_unit: As in `encode_entities`, for the gold spans. Predictions count characters.
    """
    texts = column_of(data, text)
    entries = column_of(data, entities, optional=True)
    predictions = _one_for_each(predictions, len(texts))
    verdicts = column_if_any(data, VERDICT) or [None] * len(texts)
    intents = column_if_any(data, INTENTS) or [None] * len(texts)
    column = ColumnFormat.of(data, entities, offset_unit)
    gold_reader = _reader_for(entries, labels, column)
    # Predicted ids are the model's, so `labels` names them even if the column has other names.
    predicted_column = ColumnFormat(class_names=column.class_names if labels is None else None)
    predicted_reader = _reader_for([*entries, *predictions], labels, predicted_column)

    gold: Counter[str] = Counter()
    predicted: Counter[str] = Counter()
    right: Counter[str] = Counter()
    notes = Notes()
    for row, (row_text, entry, prediction) in enumerate(
        zip(texts, entries, predictions, strict=True)
    ):
        if annotations.is_rejected(verdicts[row]):
            notes.add({"rejected": 1}, row)
            continue
        counts: Counter[str] = Counter()
        with annotations.naming(entities, row):
            gold_spans = set(gold_reader.read(entry, row_text, counts, intents[row]))
        with annotations.naming("predictions", row):
            predicted_spans = set(_read_prediction(prediction, row_text, predicted_reader))
        notes.add(counts, row)
        gold.update(span.label for span in gold_spans)
        predicted.update(span.label for span in predicted_spans)
        right.update(span.label for span in gold_spans & predicted_spans)
    notes.warn(stacklevel=2)

    scores = _scores(right.total(), predicted.total(), gold.total())
    for label in sorted(filter(None, gold | predicted)):
        of_type = _scores(right[label], predicted[label], gold[label]) | {"support": gold[label]}
        for name in of_type if detailed else ["f1"]:
            scores[f"{label}_{name}"] = of_type[name]
    return scores


def score_answers(
    data: Split, predictions: Sequence[Any], *, answers: str = "answers", context: str = "context"
) -> dict[str, float]:
    """Compute SQuAD's `exact_match` and `f1`, by the best of each question's gold answers.

    Case and all Unicode punctuation are ignored, and so are English articles in an answer without
    Han characters. Each Han character is a token. An empty answer is right for an unanswerable
    question.

    Args:
        data: The raw rows. The `answers` column may hold just lists of strings. The `context`
            is read if it is there, for the spelling of an answer that has become a number.
        predictions: For each row, a result of `predict_answers` or just its text. Of several
            answers, the first counts.
    """
    entries = column_of(data, answers)
    contexts = column_if_any(data, context) or [None] * len(entries)
    exact_match = 0.0
    f1 = 0.0
    for row, prediction in enumerate(_one_for_each(predictions, len(entries))):
        with annotations.naming(answers, row):
            gold_texts = gold_answers.read_answers(entries[row], str(contexts[row] or ""))
        gold = [_tokens(text) for text, _ in gold_texts]
        accepted = [tokens for tokens in gold if tokens] or [[]]
        predicted = _tokens(_text_of(prediction, row))
        exact_match += predicted in accepted
        f1 += max(_token_f1(predicted, tokens) for tokens in accepted)
    count = max(len(entries), 1)
    return {"exact_match": exact_match / count, "f1": f1 / count}


def _reader_for(entries: list[Any], labels: Labels | None, column: ColumnFormat) -> EntityReader:
    """Make a reader. It decides how the tags are spelled from all the rows at once."""
    spelled = {tag for entry in entries for tag in as_list(entry) or () if isinstance(tag, str)}
    if labels is None:
        return EntityReader(tags.parse([tags.OUTSIDE, *spelled]), [], column)
    scheme = tags.Scheme(labels)
    return EntityReader(tags.parse(spelled) | scheme.by_name, scheme.names, column)


def _read_prediction(prediction: object, text: str | list[str], reader: EntityReader) -> list[Span]:
    items = annotations.items_of(prediction)
    first = items[0] if items and isinstance(items[0], Mapping) else {}
    if annotations.are_tags(items):
        spans = reader.read_tags(items, len(text))
    elif "entity" in first and "index" in first:
        spans = _group_pipeline_tokens(items)
    else:
        spans = [span for item in items for span, _ in annotations.read_span(item, ColumnFormat())]
    # As for the gold ones. The pipeline may count the space before a word.
    return trimmed(spans, text, Counter())


def _group_pipeline_tokens(tokens: list[Mapping[str, Any]]) -> list[Span]:
    """Join the tagged tokens that the pipeline lists without an `aggregation_strategy`."""
    meanings = tags.parse(token["entity"] for token in tokens)
    gaps = {
        number
        for number, (before, token) in enumerate(pairwise(tokens), 1)
        if token["index"] != before["index"] + 1
    }
    return [
        Span(tokens[first]["start"], tokens[stop - 1]["end"], label)
        for first, stop, label in tags.to_spans(
            [meanings[token["entity"]] for token in tokens], gaps
        )
    ]


def _scores(right: int, predicted: int, gold: int) -> dict[str, float]:
    return {
        "precision": right / max(predicted, 1),
        "recall": right / max(gold, 1),
        "f1": _f1(right, predicted, gold),
    }


def _one_for_each(predictions: object, count: int) -> list[Any]:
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


def _text_of(prediction: object, row: int) -> str:
    best = prediction[0] if isinstance(prediction, list) and prediction else prediction
    text = best.get("text") if isinstance(best, Mapping) else best
    if not isinstance(text, str):
        raise ValueError(f"predictions, row {row}: expected an answer, but found {prediction!r}.")
    return text


def _tokens(text: str) -> list[str]:
    """Return the tokens by which answers are compared.

    >>> _tokens("The 《三体》 e-Book")
    ['the', '三', '体', 'ebook']
    """
    text = "".join(char for char in text.lower() if not _is_punctuation(char))
    if not count_han(text):  # Beside Han characters a letter is no article, as in 维生素 A.
        text = _ARTICLE.sub(" ", text)
    return _TOKEN.findall(text)


@cache
def _is_punctuation(char: str) -> bool:
    """Return whether it is in SQuAD's ASCII list, also in full width, or is Unicode punctuation."""
    narrow = unicodedata.normalize("NFKC", char)
    return narrow in {*string.punctuation} or unicodedata.category(char).startswith("P")
