"""Reading gold answers, in the forms that datasets and annotation files have."""

import math
import reprlib
from collections.abc import Mapping
from numbers import Real
from typing import Any

from extra_tokenizers.spans.locating import spellings_of
from extra_tokenizers.utils.containers import as_list


def read_answers(entry: object, context: str = "") -> list[tuple[str, object]]:
    """Each answer's text and its start, if it has one.

    The layout is that of the `squad` dataset, of SQuAD's JSON, of UIE, or of CMRC's strings. A
    blank text is no answer: DuReader marks its unanswerable questions so.

    >>> read_answers([{"text": "重庆", "answer_start": 2}, {"text": ""}, "北京"])
    [('重庆', 2), ('北京', None)]
    """
    answers = []
    for part in _listed(entry):
        fields = part if isinstance(part, Mapping) else {"text": part}
        texts = _listed(fields.get("text"))
        starts = _listed(fields.get("answer_start", fields.get("start"))) + [None] * len(texts)
        for text, start in zip(texts, starts, strict=False):
            if isinstance(text, Real):  # From `datasets`, or as CMRC's JSON has some answers.
                answers += [(spelled, start) for spelled in spellings_of(text, context, start)]
            elif not isinstance(text, str):
                raise _wrong_answers(entry)
            elif text.strip():
                answers.append((text, start))
    return answers


def read_first_answer(entry: object, context: str) -> tuple[str, int] | None:
    """The answer that labels are made from, or None if the question has none."""
    answers = read_answers(entry, context)
    if not answers:
        return None
    text, start = answers[0]
    if not isinstance(start, Real):
        raise _wrong_answers(entry)
    # One such value makes floats of a whole column, so the others must still be read.
    if not math.isfinite(start) or start != math.floor(start):
        raise ValueError(f"answer_start must be a whole number, not {start}.")
    return text, round(float(start))


def _wrong_answers(entry: object) -> ValueError:
    return ValueError(
        "expected {'text': ['重庆'], 'answer_start': [5]}, with empty lists for no answer, but "
        f"found {reprlib.repr(entry)}."
    )


def _listed(value: object) -> list[Any]:
    items = as_list(value)
    return [value] if items is None else items
