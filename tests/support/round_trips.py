"""Spans through windows and back, by logits that are made from the gold labels."""

import json
import re
from collections import Counter

import numpy as np

from extra_tokenizers import decode_answers, decode_entities, encode_entities, encode_questions
from tests.support import reference


def tag_logits(windows, count):
    """Where the label is -100, the last tag is predicted, which must not count."""
    return [10.0 * np.eye(count)[np.array(labels, int).clip(-1)] for labels in windows["labels"]]


def position_logits(windows):
    lengths = [*map(len, windows["input_ids"])]
    return [
        [
            10.0 * (np.arange(length) == at)
            for length, at in zip(lengths, windows[name], strict=True)
        ]
        for name in ("start_positions", "end_positions")
    ]


def _fate(start, end, found):
    if (start, end) in found:
        return "exact"
    if any(a <= start and end <= b for a, b in found):
        return "widened"
    return "narrowed" if any(a < end and start < b for a, b in found) else "lost"


def weibo(tokenizer):
    """How many of the training set's entities come back, and how, from windows of 32 tokens."""
    rows = []
    text = reference.path("corpora/weibo-ner-train.conll").read_bytes().decode()
    for sentence in text.strip().split("\n\n"):
        cells = [line.split("\t") for line in sentence.split("\n")]
        rows.append({"text": "".join(c[0][0] for c in cells), "entities": [c[-1] for c in cells]})
    kinds = sorted({tag[2:] for row in rows for tag in row["entities"]} - {""})
    labels = ["O", *(f"{place}-{kind}" for kind in kinds for place in "BI")]
    windows = encode_entities(rows, tokenizer, labels, max_length=32, stride=8)
    decoded = decode_entities(rows, windows, tag_logits(windows, len(labels)), labels)
    fates = Counter()
    for row, entities in zip(rows, decoded, strict=True):
        for number, kind in enumerate(kinds):
            found = {(each["start"], each["end"]) for each in entities if each["label"] == kind}
            places = "".join(tag[0] if tag[2:] == kinds[number] else "O" for tag in row["entities"])
            fates.update(_fate(*match.span(), found) for match in re.finditer("[BI]I*", places))
    return fates


def cmrc(tokenizer):
    """The same for the answers of CMRC's trial set, from windows of 192 tokens that share 96."""
    articles = json.loads(reference.path("corpora/cmrc2018-trial.json").read_bytes())["data"]
    rows = [
        {"question": qa["question"], "context": each["context"], "answers": qa["answers"]}
        for article in articles
        for each in article["paragraphs"]
        for qa in each["qas"]
    ]
    windows = encode_questions(rows, tokenizer, max_length=192, stride=96)
    decoded = decode_answers(rows, windows, *position_logits(windows), max_answer_length=192)
    fates = Counter()
    for row, found in zip(rows, decoded, strict=True):
        wanted, is_sure = row["answers"][0]["text"].strip(), found["score"] > 0.5
        same = (
            "exact"
            if found["text"] == wanted
            else "widened"
            if wanted in found["text"]
            else "wrong"
        )
        fates[same if is_sure else "in no window whole"] += 1
    return fates
