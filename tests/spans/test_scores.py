import pytest
from datasets import ClassLabel, Dataset, List
from hypothesis import given, strategies as st

from extra_tokenizers import score_answers, score_entities

pytestmark = pytest.mark.filterwarnings("error")


def entity(start, end, label="LOC", **more):
    return {"start": start, "end": end, "label": label, **more}


def test_entities_by_type_with_gold_that_overlaps():
    data = [{"text": "重庆银行在京", "entities": [(0, 4, "ORG"), (0, 2, "LOC"), (5, 6, "LOC")]}]
    found = [[entity(0, 2), entity(2, 4, "PER")]]
    assert score_entities(data, found) == pytest.approx(
        {"precision": 1 / 2, "recall": 1 / 3, "f1": 0.4, "LOC_f1": 2 / 3, "ORG_f1": 0, "PER_f1": 0}
    )
    assert score_entities([], []) == {"precision": 0, "recall": 0, "f1": 0}


def test_gold_in_every_form():
    def f1(entry, cast=None, **options):
        data = Dataset.from_list([{"body": "在重庆", "gold": entry}])
        data = data.cast_column("gold", cast) if cast else data
        return score_entities(data, [[entity(1, 3)]], text="body", entities="gold", **options)["f1"]

    assert f1([entity(1, 3)]) == f1({"start": [1], "end": [3], "label": ["LOC"]}) == 1
    assert f1(["O", "B-LOC", "E-LOC"]) == f1(["O", "LOC-B", "LOC-I"]) == 1
    labels = ["B-LOC", "I-LOC", "O"]
    assert f1([2, 0, 1], labels=labels) == f1([2, 0, 1], List(ClassLabel(names=labels))) == 1
    assert f1([entity(2, 3)]) == 0
    with pytest.warns(UserWarning, match="moved to it: 1"):
        assert f1([entity(1, 2, text="重庆")]) == 1
    with pytest.raises(ValueError, match="gold, row 0: the tag 0 is no name"):
        f1([0, 0, 0])


TAGS = st.sampled_from(["O", *(f"{position}-{kind}" for position in "BIES" for kind in "XY")])


@pytest.mark.integrations
@given(st.lists(st.lists(st.tuples(TAGS, TAGS), min_size=1, max_size=8), min_size=1, max_size=3))
def test_entities_equal_seqevals_default_mode(rows):
    seqeval = pytest.importorskip("seqeval.metrics.sequence_labeling")
    gold, guessed = ([[pair[side] for pair in row] for row in rows] for side in (0, 1))
    found = [[entity(a, b + 1, kind) for kind, a, b in seqeval.get_entities(x)] for x in guessed]
    scores = score_entities([{"text": "猫" * len(tags), "entities": tags} for tags in gold], found)
    expected = {
        name: getattr(seqeval, f"{name}_score")(gold, guessed, zero_division=0)
        for name in ("precision", "recall", "f1")
    }
    kinds = sorted({tag[2:] for row in gold + guessed for tag in row} - {""})
    by_type = seqeval.f1_score(gold, guessed, average=None, zero_division=0)
    expected |= {f"{kind}_f1": f1 for kind, f1 in zip(kinds, by_type, strict=True)}
    assert scores == pytest.approx(expected)


@pytest.mark.parametrize(
    ("gold", "guess", "exact_match", "f1"),
    [
        (["The Eiffel Tower"], "eiffel  tower!", 1, 1),
        (["in Paris", "Paris, France"], "Paris France too", 0, 0.8),
        (["《三体》"], "三 体。", 1, 1),
        (["重庆市"], "在重庆", 0, 2 / 3),
        (["2008年"], "2009年", 0, 0.5),
        (["A股"], "股", 0, 2 / 3),
        (["猫猫"], "猫", 0, 2 / 3),
        ([], "", 1, 1),
        ([""], "", 1, 1),
        ([], "猫", 0, 0),
        (["猫"], "", 0, 0),
    ],
)
def test_answers(gold, guess, exact_match, f1):
    expected = pytest.approx({"exact_match": exact_match, "f1": f1})
    for entry in ({"text": gold}, [{"text": text, "answer_start": -1} for text in gold]):
        for found in (guess, {"text": guess}, [{"text": guess}, {"text": "猫"}]):
            assert score_answers([{"answers": entry}], [found]) == expected


def test_answers_are_averaged():
    data = Dataset.from_dict({"gold": [{"text": ["猫"]}, {"text": ["重庆"]}]})
    expected = {"exact_match": 0.5, "f1": pytest.approx(5 / 6)}
    assert score_answers(data, ["猫", "重"], answers="gold") == expected


@pytest.mark.parametrize("score", [score_entities, score_answers])
def test_predictions_that_do_not_fit(score):
    row = {"text": "猫", "entities": [], "answers": {"text": []}}
    with pytest.raises(ValueError, match="1 rows, but there are 2 predictions"):
        score([row], [[], []])
    with pytest.raises(ValueError, match="predictions, row 0: expected"):
        score([row], [None])
    with pytest.raises(TypeError, match="pass a list"):
        score(row, [[]])


def test_detailed_scores():
    data = [{"text": "北京和重庆", "entities": [(0, 2, "LOC"), (3, 5, "LOC")]}]
    scores = score_entities(data, [[(0, 2, "LOC"), (2, 3, "PER")]], detailed=True)
    names = ("precision", "recall", "f1", "support")
    assert [scores[f"LOC_{name}"] for name in names] == [1, 0.5, 2 / 3, 2]
    assert [scores[f"PER_{name}"] for name in names] == [0, 0, 0, 0]


def token(index, tag, start):
    return {"entity": tag, "index": index, "word": "", "start": start, "end": start + 1}


@pytest.mark.parametrize(
    "prediction",
    [
        ["B-LOC", "I-LOC", "O", "B-LOC"],
        [1, 2, 0, 1],
        [{"entity_group": "LOC", "word": "", "start": s, "end": s + 2} for s in (0, 2)],
        [token(1, "B-LOC", 0), token(2, "I-LOC", 1), token(4, "I-LOC", 3)],
    ],
)
def test_predictions_may_be_tags_or_the_pipelines(prediction):
    data = [{"text": "北京 沪", "entities": [(0, 2, "LOC"), (3, 4, "LOC")]}]
    assert score_entities(data, [prediction], labels=["O", "B-LOC", "I-LOC"])["f1"] == 1


def test_answers_as_strings_and_letters_beside_han():
    data = [{"answers": ["维生素 A", 12]}]
    matches = [score_answers(data, [text])["exact_match"] for text in ("维生素A", "12", "维生素")]
    assert matches == [1, 1, 0]
