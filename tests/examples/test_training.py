"""The training examples: each learns a tiny task, and each option has its effect."""

import json
import math
import runpy
import sys

import pytest
from safetensors.numpy import load_file
from transformers import AutoConfig, AutoTokenizer

from tests.support import reference, samples
from tests.support.process import ROOT, needs_torch
from tests.support.samples import SENTENCES

pytestmark = [needs_torch, pytest.mark.slow, pytest.mark.filterwarnings("error:.*Field")]


def own_data(task):
    if task == "ner":
        tags = ["B-GPE", "I-GPE", *["O"] * 20]
        lines = [[f"{char}0\t{tags[i]}\n" for i, char in enumerate(text)] for text in SENTENCES]
        return "\n".join(map("".join, lines))
    if task == "questions":
        context = "".join(SENTENCES * 3)
        answers = [{"text": "重庆", "answer_start": context.index("重庆")}]
        paragraph = {"context": context, "qas": [{"question": "银行在", "answers": answers}] * 3}
        return json.dumps({"data": [{"paragraphs": [paragraph]}]})
    if task == "spelling":
        typos = [text.replace("行长", "行北").replace("好听", "店听") for text in SENTENCES]
        return "source\ttarget\n" + "".join(map("{}\t{}\n".format, typos, SENTENCES))
    if task == "pairs":
        return "".join(f"{text}\t{text[::-1]}\tclass{len(text) % 3}\n" for text in SENTENCES)
    return "label\ttext_a\n" + "".join(f"{len(text) % 2}\t{text}\n" for text in SENTENCES)


def start_of_real_data(name):
    text = reference.path(f"corpora/{name}").read_bytes().decode()
    if name.endswith(".json"):
        return json.dumps({"data": json.loads(text)["data"][:8]})
    separator = "\n\n" if name.endswith(".conll") else "\n"
    return separator.join(text.split(separator)[:60]) + "\n"


@pytest.fixture
def run(monkeypatch, tmp_path):
    def run(script, checkpoint, data, *options):
        (file := tmp_path / "data.txt").write_bytes(data.encode())
        arguments = [checkpoint, file, file, "--output", tmp_path / "run", "--batch-size", 4]
        monkeypatch.syspath_prepend(ROOT / "examples")
        monkeypatch.setattr(sys, "argv", [script, *map(str, [*arguments, *options])])
        runpy.run_path(str(ROOT / "examples" / script), run_name="__main__")
        return samples.read_json(tmp_path / "run/eval_results.json")

    return run


TASKS = {
    "sentences": ("classify.py", "accuracy", ""),
    "pairs": ("classify.py", "accuracy", "--columns text_a text_b label"),
    "ner": ("ner.py", "f1", ""),
    "questions": ("question_answering.py", "exact_match", "--max-length 96 --stride 16"),
    "spelling": ("correct_spelling.py", "f1", ""),
    "pretraining": ("pretrain.py", "loss", ""),
}
NEW_INPUT = {
    "ner": (["我喜欢猫"], "'label': 'GPE', 'text': '我喜'"),
    "questions": (["--ask", "银行在", "".join(SENTENCES)], "'text': '重庆'"),
    "spelling": (["这首音乐很店听，OK！"], "-> 这首音乐很好听，OK！"),
}
UNTRAINED = "--max-steps", 1, "--learning-rate", 1e-12


def has_learnt(scores, metric):
    if metric == "loss":  # Knowing only which tokens occur would leave a loss of about 3.6.
        return scores["eval_loss"] < math.log(20)
    return scores[f"eval_{metric}"] == 1


def saved_weights(tmp_path):
    return load_file(tmp_path / "run/model.safetensors")


@pytest.mark.parametrize("task", TASKS)
def test_a_tiny_task_is_learnt_that_the_untrained_model_fails(run, bert_folder, capsys, task):
    script, metric, options = TASKS[task]
    arguments = script, bert_folder, own_data(task), "--from-scratch", *options.split()
    assert not has_learnt(run(*arguments, *UNTRAINED), metric)
    new, printed = NEW_INPUT.get(task, ([], "eval_loss"))
    steps = 150 if task in ("spelling", "pretraining") else 40
    capsys.readouterr()
    assert has_learnt(run(*arguments, "--max-steps", steps, "--learning-rate", 3e-3, *new), metric)
    assert printed in capsys.readouterr().out


@pytest.mark.parametrize("task", [task for task in TASKS if task != "pairs"])
def test_training_starts_from_an_original_checkpoint(run, model_folder, tmp_path, task):
    import torch

    script, _, options = TASKS[task]
    run(script, model_folder, own_data(task), *UNTRAINED, *options.split())
    name = "bert.embeddings.map_fc.weight"
    original = torch.load(model_folder / "pytorch_model.bin")[name]
    assert saved_weights(tmp_path)[name] == pytest.approx(original.numpy(), abs=1e-6)
    assert "pinyin_ids" in AutoTokenizer.from_pretrained(tmp_path / "run")("猫")


@pytest.mark.parametrize(
    ("task", "corpus", "label"),
    [
        ("sentences", "chnsenticorp-dev.tsv", "1"),
        ("pairs", "xnli-zh-dev.tsv", "entailment"),
        ("ner", "weibo-ner-dev.conll", "B-PER.NAM"),
        ("questions", "cmrc2018-trial.json", None),
        ("spelling", "sighan15-test.tsv", None),
    ],
)
def test_a_real_file_gives_the_labels(run, bert_folder, tmp_path, task, corpus, label):
    """The loss of an untrained model is near the logarithm of its number of choices."""
    script, _, options = TASKS[task]
    data = start_of_real_data(corpus)
    scores = run(script, bert_folder, data, "--from-scratch", *UNTRAINED, *options.split())
    config = AutoConfig.from_pretrained(tmp_path / "run")
    assert label is None or label in config.id2label.values()
    choices = {"questions": 96, "spelling": config.vocab_size}.get(task, config.num_labels)
    assert scores["eval_loss"] == pytest.approx(math.log(choices), rel=0.2)


@pytest.mark.parametrize(
    ("task", "option"),
    [("sentences", "--typos 1"), ("spelling", "--no-pinyin"), ("spelling", "--plain-text PLAIN")],
)
def test_an_option_changes_what_is_learnt(run, model_folder, tmp_path, task, option):
    samples.write_lines(plain := tmp_path / "plain.txt", ["我在北京"] * 9)
    weights = []
    for options in ([], [], [plain if each == "PLAIN" else each for each in option.split()]):
        run(TASKS[task][0], model_folder, own_data(task), "--max-steps", 2, *options)
        weights.append(saved_weights(tmp_path)["bert.embeddings.map_fc.weight"].tolist())
    assert weights[0] == weights[1] != weights[2]


def test_ner_keeps_the_best_epoch_and_scores_a_test_file(run, model_folder, tmp_path):
    options = "--test-file", tmp_path / "data.txt", "--epochs", 3, "--freeze-glyphs", "--bf16"
    scores = run("ner.py", model_folder, own_data("ner"), *options)
    state = samples.read_json(max((tmp_path / "run").glob("checkpoint-*")) / "trainer_state.json")
    assert scores["eval_test_f1"] == scores["eval_f1"] == state["best_metric"]


def test_dev_typos_score_other_texts(run, model_folder):
    scores = run("classify.py", model_folder, own_data("sentences"), *UNTRAINED, "--dev-typos", 1)
    assert scores["eval_typos_loss"] != scores["eval_loss"]


def test_unanswerable_questions_get_no_answer(run, bert_folder):
    qas = [
        {"question": "银行在", "answers": [{"text": "重庆", "answer_start": 5}]},
        {"question": "猫喜欢", "answers": [{"text": "", "answer_start": -1}]},
    ]
    data = json.dumps({"data": [{"paragraphs": [{"context": SENTENCES[1], "qas": qas}]}]})
    options = "--from-scratch", "--max-steps", 40, "--learning-rate", 3e-3
    scores = run("question_answering.py", bert_folder, data, *options)
    assert scores["eval_exact_match"] == scores["eval_f1"] == 1


@pytest.mark.repeated
def test_resume(run, model_folder, tmp_path):
    for options in (["--max-steps", 2], ["--max-steps", 3, "--resume"]):
        run("classify.py", model_folder, own_data("sentences"), *options)
    assert samples.read_json(tmp_path / "run/checkpoint-3/trainer_state.json")["global_step"] == 3
