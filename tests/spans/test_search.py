"""Logits decode to the likeliest legal tags. The oracle tries every set of entities."""

import itertools

import numpy as np
import pytest
from hypothesis import given, strategies as st

from extra_tokenizers import decode_entities, encode_entities

BIO = ["O", "B-A", "I-A", "B-B", "I-B"]
# For each set of labels, how an entity of each type and of one to four words is written.
SCHEMES = {
    "BIO": {kind: ["B", "BI", "BII", "BIII"] for kind in "AB"},
    "BMES": {"A": ["S", "BE", "BME", "BMME"]},
    "no S": {"A": ["B", "BE", "BIE", "BIIE"], "B": ["S", "BE"]},
    "IOE": {"A": ["E", "IE", "IIE", "IIIE"]},
    "only I and S": {"A": ["S", "II", "III", "IIII"]},
}


def decode(bert, texts, logits, labels):
    rows = [{"text": text} for text in texts]
    windows = encode_entities(rows, bert, labels, entities=None)
    with_specials = [np.pad(row, [(1, 1), (0, 0)][: np.ndim(row)]) for row in logits]
    found = decode_entities(rows, windows, with_specials, labels)
    return [[(e["start"], e["end"], e["label"]) for e in entities] for entities in found]


def all_entities(size, spellings, start=0):
    """Every list of entities that do not overlap, with its tags."""
    if start == size:
        yield [], []
        return
    for spans, tags in all_entities(size, spellings, start + 1):
        yield spans, ["O", *tags]
    for kind, written in spellings.items():
        for positions in written[: size - start]:
            end = start + len(positions)
            for spans, tags in all_entities(size, spellings, end):
                yield [(start, end, kind), *spans], [f"{p}-{kind}" for p in positions] + tags


def as_iob1(spans, tags):
    tags = [tag.replace("B-", "I-") for tag in tags]
    for (_, end, kind), (start, _, next_kind) in itertools.pairwise(spans):
        if (end, kind) == (start, next_kind):
            tags[start] = f"B-{kind}"
    return spans, tags


def as_ioe1(spans, tags):
    tags = [tag.replace("E-", "I-") for tag in tags]
    for (_, end, kind), (start, _, next_kind) in itertools.pairwise(spans):
        if (end, kind) == (start, next_kind):
            tags[end - 1] = f"E-{kind}"
    return spans, tags


@pytest.mark.parametrize("scheme", SCHEMES)
@given(size=st.integers(1, 4), seed=st.integers(0, 2**30))
def test_the_best_of_all_legal_sequences(bert, scheme, size, seed):
    legal = [*all_entities(4, SCHEMES[scheme])]
    labels = sorted({tag for _, tags in legal for tag in tags})
    legal = [*all_entities(size, SCHEMES[scheme])]
    legal += [as_iob1(*each) for each in legal if scheme == "BIO"]
    legal += [as_ioe1(*each) for each in legal if scheme == "IOE"]
    logits = np.random.default_rng(seed).normal(size=(size, len(labels)))
    sums = [sum(logits[range(size), [*map(labels.index, tags)]]) for _, tags in legal]
    best = [spans for (spans, _), total in zip(legal, sums, strict=True) if total == max(sums)]
    assert decode(bert, ["猫" * size], [logits], labels)[0] in best


def logits_of(tags):
    return 5.0 * np.eye(len(BIO))[[BIO.index(tag) for tag in tags.split()]]


def test_one_weak_tag_does_not_break_an_entity_but_ids_are_read_as_they_are(bert):
    logits = logits_of("B-A O I-A")
    logits[1, BIO.index("I-A")] = 4
    assert decode(bert, ["中国猫"], [logits], BIO) == [[(0, 3, "A")]]
    assert decode(bert, ["中国猫"], [logits.argmax(-1)], BIO) == [[(0, 1, "A"), (2, 3, "A")]]


def test_iob1_keeps_its_entities_whatever_else_is_in_the_batch(bert):
    iob1, bio = logits_of("I-A I-A B-A O I-B"), logits_of("B-A I-A O B-B I-B")
    found = decode(bert, ["猫" * 5] * 9, [iob1, *[bio] * 8], BIO)
    assert found[0] == [(0, 2, "A"), (2, 3, "A"), (4, 5, "B")]
    assert found[1] == [(0, 2, "A"), (3, 5, "B")]


def test_the_search_reaches_across_windows(bert):
    rows = [{"text": "猫" * 9}]
    windows = encode_entities(rows, bert, BIO, entities=None, max_length=5, stride=0)
    logits = logits_of("O O B-A O I-A O O O O")
    logits[3, BIO.index("I-A")] = 4
    by_window = [np.pad(part, [(1, 1), (0, 0)]) for part in np.split(logits, 3)]
    ((entity,),) = decode_entities(rows, windows, by_window, BIO)
    assert (entity["start"], entity["end"]) == (2, 5)


@pytest.mark.parametrize(
    ("gap", "count"), [("\n", 1), ("\r\n", 1), ("\n\n", 2), ("\r\n \r\n", 2), ("\r\r", 2)]
)
@pytest.mark.parametrize("tags", ["B-A I-A", "I-A I-A"])
def test_no_entity_reaches_across_an_empty_line(bert, gap, count, tags):
    logits = logits_of(tags)
    logits[:, BIO.index("B-A")] += 1
    assert len(decode(bert, [f"\n\nok{gap}ok\n\n"], [logits], BIO)[0]) == count


def test_infinite_logits(bert):
    logits = logits_of("B-A O I-A")
    logits[:, BIO.index("B-B")] = -np.inf
    assert len(decode(bert, ["中国猫"], [logits], BIO)[0]) >= 1
    for value, message in ((np.inf, "hold infinity"), (-np.inf, "minus infinity for every")):
        logits[1] = value
        with pytest.raises(ValueError, match=message):
            decode(bert, ["中国猫"], [logits], BIO)
