"""What `--check-on` says of the int8 model."""

import re

import pytest

from extra_tokenizers import predict_entities
from tests.support.command import refusal, run
from tests.support.samples import SENTENCES

torch = pytest.importorskip("torch", reason="needs the export extra")
pytestmark = pytest.mark.integrations
PAIRS = [f"猫\t{text}" for text in SENTENCES]


def describe(folder, lines, change=lambda model: None):
    """Compare an export with its source, after a change to the torch model."""
    from extra_tokenizers.export import agreement, sources

    source = sources.load(str(folder.with_name("source")), None, print)
    with torch.no_grad():
        change(source.model)
    return agreement.describe(source, folder, lines)


@pytest.mark.parametrize(
    ("head", "lines", "pattern"),
    [
        ("Model", SENTENCES, r"last_hidden_state has a cosine to torch's of (0\.99|1\.00)"),
        ("ForMaskedLM", ["我喜欢猫", "[MASK]"], "2 of torch's 2 predictions for masked tokens"),
        ("ForMaskedLM", ["🎉"], "give no predictions for masked tokens"),
        ("ForMultipleChoice", ["猫\t银行\t酒店房间"], "1 of torch's 1 choices"),
        ("ForMultipleChoice", SENTENCES, "not compared .* a question and its choices"),
        ("ForQuestionAnswering", PAIRS, "[67] of torch's 7 answers"),
        ("ForQuestionAnswering", SENTENCES, "not compared .* a question, a tab and its context"),
        ("ForSequenceClassification", ["猫", *PAIRS], "[78] of torch's 8 labels"),
    ],
)
def test_each_task_is_compared_on_what_it_returns(export_of, head, lines, pattern):
    assert re.search(pattern, describe(export_of(f"ChineseBert{head}")[2], lines))


def test_an_embedder_is_compared_on_its_embeddings(embedder):
    pattern = r"sentence_embedding has a cosine to torch's of (0\.99|1\.00)"
    assert re.search(pattern, describe(embedder[1], SENTENCES))


def test_a_tagger_is_compared_on_its_entities(export_of):
    model, tokenizer, folder = export_of("ChineseBertForTokenClassification")
    count = sum(map(len, predict_entities(SENTENCES, model, tokenizer)))
    assert f"of torch's {count} entities" in describe(folder, SENTENCES)


def test_a_tagger_that_finds_nothing_gets_no_percentage(export_of):
    def tag_all_as_outside(model):
        model.classifier.bias[0] = 100

    folder = export_of("ChineseBertForTokenClassification")[2]
    assert describe(folder, SENTENCES, tag_all_as_outside).startswith("torch finds no entities")


def test_multi_label_counts_the_labels_beside_the_best(export_of):
    model, tokenizer, folder = export_of("ChineseBertForSequenceClassification")
    count = (model(**tokenizer(SENTENCES, padding=True, return_tensors="pt")).logits > 0).sum()

    def give_every_label(model):
        model.config.problem_type = "multi_label_classification"
        model.classifier.bias += 100  # The best label stays the same.

    assert f"finds {count} of torch's 21 labels" in describe(folder, SENTENCES, give_every_label)


def test_a_regression_is_compared_on_its_scores(export_of):
    def shift_scores(model):
        model.config.problem_type = "regression"
        model.classifier.bias += 3

    folder = export_of("ChineseBertForSequenceClassification")[2]
    assert "by 3.0e+00 on average" in describe(folder, SENTENCES, shift_scores)


def test_the_built_in_samples_get_no_percentage(source, quick, tmp_path):
    assert "%" not in run("export", source, tmp_path / "out", "--int8").stderr


def test_each_line_of_the_users_file_is_a_text(source, quick, tmp_path):
    texts = tmp_path / "texts.txt"
    texts.write_bytes("\ufeff银行\r\n\r\n猫\r\n".encode() + "重庆".encode() * 600)
    result = run("export", source, tmp_path / "out", "--int8", "--check-on", texts)
    assert "of torch's 3 labels" in result.stderr


def test_a_file_without_texts_is_refused(source, tmp_path):
    (tmp_path / "texts.txt").write_text("\n \n")
    result = run("export", source, tmp_path / "out", "--check-on", tmp_path / "texts.txt")
    assert "is empty" in refusal(result)
