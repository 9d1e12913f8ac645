"""The training examples, for a few steps each."""

import json
import runpy
import sys

import pytest
from transformers import AutoTokenizer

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
    "sentences": ("classify.py", "chnsenticorp-dev.tsv", "accuracy", ""),
    "pairs": ("classify.py", "xnli-zh-dev.tsv", "accuracy", "--columns text_a text_b label"),
    "ner": ("ner.py", "weibo-ner-dev.conll", "f1", ""),
    "questions": (
        "question_answering.py",
        "cmrc2018-trial.json",
        "exact_match",
        "--max-length 96 --stride 16",
    ),
    "typos": ("classify.py", "chnsenticorp-dev.tsv", "typos_accuracy", "--typos .2 --dev-typos .6"),
    "spelling": ("correct_spelling.py", "sighan15-test.tsv", "f1", ""),
    "pretraining": ("pretrain.py", "chnsenticorp-dev.tsv", "loss", ""),
}


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("start", ["an original checkpoint", "scratch, on real data"])
def test_a_few_steps(run, model_folder, tmp_path, task, start):
    script, corpus, metric, options = TASKS[task]
    if start == "an original checkpoint":
        arguments = model_folder, own_data(task)
    else:
        vocabulary = reference.path("chinesebert-tokenizer")
        arguments = vocabulary, start_of_real_data(corpus), "--from-scratch"
    scores = run(script, *arguments, "--max-steps", 3, *options.split())
    assert 0 < scores["eval_loss"] < 20
    assert scores[f"eval_{metric}"] >= 0
    assert "pinyin_ids" in AutoTokenizer.from_pretrained(tmp_path / "run")("猫")


@pytest.mark.parametrize(
    ("task", "new", "printed"),
    [
        ("ner", ["我喜欢猫"], "'label': 'GPE', 'text': '我喜'"),
        ("questions", ["--ask", "银行在", "".join(SENTENCES)], "'text': '重庆'"),
    ],
)
def test_a_tiny_set_is_learnt_and_spans_are_printed(run, bert_folder, capsys, task, new, printed):
    script, _, metric, options = TASKS[task]
    options = "--from-scratch", "--max-steps", 60, *options.split(), *new
    assert run(script, bert_folder, own_data(task), *options)[f"eval_{metric}"] == 1
    assert printed in capsys.readouterr().out


def test_a_corrector_learns_a_tiny_set_and_corrects_a_sentence(run, bert_folder, tmp_path, capsys):
    samples.write_lines(plain := tmp_path / "plain.txt", SENTENCES)
    steps = "--from-scratch", "--max-steps", 150, "--learning-rate", 3e-3, "--plain-text", plain
    scores = run(
        "correct_spelling.py", bert_folder, own_data("spelling"), *steps, "这首音乐很店听，OK！"
    )
    assert scores["eval_precision"] == scores["eval_recall"] == scores["eval_f1"] == 1
    assert "-> 这首音乐很好听，OK！" in capsys.readouterr().out


def test_resume(run, model_folder, tmp_path):
    for options in (["--max-steps", 2], ["--max-steps", 3, "--resume"]):
        run("classify.py", model_folder, own_data("sentences"), *options)
    assert samples.read_json(tmp_path / "run/checkpoint-3/trainer_state.json")["global_step"] == 3
