"""Real corpora, tokenizers and models."""

import pytest
from transformers import AutoTokenizer, pipeline

from extra_tokenizers import encode_questions, predict_answers, predict_entities
from tests.support import round_trips
from tests.support.process import needs_torch

NEWS = [
    "Angela Merkel met Wolfgang Schäuble of the CDU in Baden-Württemberg on Friday.",
    "Sylvain works at Hugging Face Inc., near the Manhattan Bridge (DUMBO).",
    "It was 20°C in Reykjavik, said O'Brien from the U.N. Nothing else happened.",
    "",
]


@pytest.mark.filterwarnings("ignore:(Entities|Answers) that")
@pytest.mark.parametrize("trip", [round_trips.weibo, round_trips.cmrc])
@pytest.mark.parametrize("name", ["ours", pytest.param("xlm-r", marks=pytest.mark.downloads)])
def test_gold_spans_come_back(real_bert, name, trip):
    xlm_r = "FacebookAI/xlm-roberta-base"
    fates = trip(real_bert if name == "ours" else AutoTokenizer.from_pretrained(xlm_r))
    assert fates["wrong"] == 0
    assert fates["exact"] / fates.total() > (0.98 if name == "ours" else 0.94)


@needs_torch
@pytest.mark.downloads
def test_entities_agree_with_the_pipeline():
    tagger = pipeline("token-classification", "dslim/bert-base-NER", aggregation_strategy="first")
    found = predict_entities(NEWS, tagger.model, tagger.tokenizer)
    assert sum(map(len, found)) > 8
    for text, ours in zip(NEWS, found, strict=True):
        assert [(e["start"], e["end"], e["label"], e["score"]) for e in ours] == [
            (e["start"], e["end"], e["entity_group"], pytest.approx(e["score"], abs=1e-4))
            for e in tagger(text)
        ]


@needs_torch
@pytest.mark.downloads
def test_a_model_answers_over_several_windows():
    from transformers import AutoModelForQuestionAnswering

    name = "distilbert/distilbert-base-cased-distilled-squad"
    tokenizer = AutoTokenizer.from_pretrained(name)
    context = "The river is wide and slow, and many boats go by. " * 12
    context = f"The bridge was built in 1932. {context}Its architect was Maria Lind. {context}"
    questions = ["When was the bridge built?", "Who was the architect?"]
    rows = [{"question": question, "context": context} for question in questions]
    options = {"max_length": 64, "stride": 16}
    assert len(encode_questions(rows, tokenizer, answers=None, **options)) > 12
    model = AutoModelForQuestionAnswering.from_pretrained(name)
    found = predict_answers(rows, model, tokenizer, **options)
    assert [each["text"] for each in found] == ["1932", "Maria Lind"]
