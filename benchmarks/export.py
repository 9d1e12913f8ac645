"""Exported models beside torch. It downloads bert-base-chinese, and needs the `export` extra.

python benchmarks/export.py speed
python benchmarks/export.py corrector [--every 5]
python benchmarks/export.py tagger FOLDER        trained on Weibo NER by examples/ner.py
python benchmarks/export.py classifier FOLDER    trained on ChnSentiCorp by examples/classify.py
"""

import argparse
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import common
import numpy as np
import onnxruntime
import torch
from spelling import scores, test_sets
from transformers import (
    AutoModelForSequenceClassification,
    AutoModelForTokenClassification,
    AutoTokenizer,
)

from extra_tokenizers import (
    ChineseBertModel,
    ChineseBertTokenizer,
    ExportedModel,
    SpellingCorrector,
    predict_entities,
    score_entities,
)
from extra_tokenizers.export.folder import export
from extra_tokenizers.spelling.corrector import DEFAULT_MODEL


def on_one_thread():
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = common.THREADS
    return {"sess_options": options}


def exported(source, folder, **options):
    """The float model and the int8 one."""
    export(str(source), folder, partial(print, " "), int8=True, **options)
    return [
        ExportedModel.from_pretrained(folder, quantized=each, **on_one_thread())
        for each in (False, True)
    ]


def report_speed(arguments, scratch):
    tokenizer = ChineseBertTokenizer.from_pretrained(common.CHINESEBERT)
    with warnings.catch_warnings(action="ignore"):
        model = ChineseBertModel.from_pretrained(DEFAULT_MODEL)
    model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    for weight in (
        model.embeddings.map_fc.weight,
        model.embeddings.glyph_embeddings.embedding.weight,
    ):
        weight.data += 0.01 * torch.randn_like(weight)  # As if pinyin and glyphs had been trained.
    for each in (model, tokenizer):
        each.save_pretrained(scratch / "source")
    runs = {
        "BERT on ONNX Runtime": exported(
            DEFAULT_MODEL, scratch / "bert", task="feature-extraction"
        )[0]
    }
    runs["folded"], runs["folded, int8"] = exported(scratch / "source", scratch / "ours")
    for name, each in runs.items():
        common.report(f"Size: {name}", each.path.stat().st_size / 2**20, "MiB")
    for rows, length in ((1, 22), (8, 128)):
        texts = common.long_texts()[:rows]
        batch = tokenizer(texts, truncation=True, max_length=length, return_tensors="pt")
        ids = batch["input_ids"].clamp(max=21127).numpy()  # BERT's vocabulary is the smaller one.
        jobs = {"torch": partial(model, **batch)} | {
            name: partial(run, ids) for name, run in runs.items()
        }
        with torch.inference_mode():
            times = common.race(jobs, rounds=40 if rows == 1 else 5)
        for name in runs:
            common.report(f"{rows}×{length}: {name} over torch", times["torch"] / times[name])
        ratio = times["BERT on ONNX Runtime"] / times["folded"]
        common.report(f"{rows}×{length}: folded over BERT there", ratio, at_least=0.9)


def report_corrector(arguments, scratch):
    pairs = test_sets()["SIGHAN"][:: arguments.every]
    exported(DEFAULT_MODEL, scratch / "export")
    correctors = {
        "torch": SpellingCorrector.from_pretrained(),
        "int8": SpellingCorrector.from_pretrained(scratch / "export", **on_one_thread()),
    }
    seconds = dict.fromkeys(correctors, 0.0)
    results = {name: [] for name in correctors}
    for start in range(0, len(pairs), 220):  # They take turns, and so share noise.
        for name, corrector in correctors.items():
            began = time.perf_counter()
            results[name] += corrector([source for source, _ in pairs[start : start + 220]])
            seconds[name] += time.perf_counter() - began
    f1s = [100 * scores(pairs, [each["text"] for each in results[name]])[2] for name in results]
    report_loss("F1 on SIGHAN 2015", *f1s)
    common.report("int8's speed over torch", seconds["torch"] / seconds["int8"], at_least=3.5)


def report_tagger(arguments, scratch):
    rows = []
    for name in ("dev", "test"):
        for sentence in "\n".join(common.lines(f"weibo-ner-{name}.conll")).split("\n\n"):
            cells = [line.split("\t") for line in sentence.split("\n")]
            rows.append(
                {"text": "".join(c[0][0] for c in cells), "entities": [c[-1] for c in cells]}
            )
    _, int8 = exported(arguments.folder, scratch / "export")
    model = AutoModelForTokenClassification.from_pretrained(arguments.folder, dtype="float32")
    f1s = [
        100
        * score_entities(rows, predict_entities(rows, each, AutoTokenizer.from_pretrained(folder)))[
            "f1"
        ]
        for each, folder in ((model, arguments.folder), (int8, scratch / "export"))
    ]
    report_loss("F1 on Weibo's dev and test sets", *f1s)


def report_classifier(arguments, scratch):
    rows = sorted(
        (line.split("\t") for line in common.lines("chnsenticorp-dev.tsv")[1:]),
        key=lambda row: len(row[1]),
    )
    _, int8 = exported(arguments.folder, scratch / "export")
    model = AutoModelForSequenceClassification.from_pretrained(arguments.folder, dtype="float32")
    tokenizer = AutoTokenizer.from_pretrained(arguments.folder)
    right = np.zeros(2)
    for start in range(0, len(rows), 16):
        labels, texts = zip(*rows[start : start + 16], strict=True)
        batch = tokenizer(texts, padding=True, truncation=True, max_length=96, return_tensors="pt")
        with torch.inference_mode():
            both = [
                model(**batch).logits,
                int8(batch["input_ids"], batch["attention_mask"])["logits"],
            ]
        right += [(np.asarray(logits).argmax(-1) == np.array(labels, int)).sum() for logits in both]
    report_loss("Accuracy on ChnSentiCorp's dev set", *100 * right / len(rows))


def report_loss(title, exact, int8):
    common.report(f"{title}: torch", exact, "%")
    common.report(f"{title}: int8", int8, "%", at_least=round(exact - 1, 2))


def main():
    parts = {"speed": report_speed, "corrector": report_corrector}
    parts |= {"tagger": report_tagger, "classifier": report_classifier}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=parts)
    parser.add_argument("folder", nargs="?")
    parser.add_argument("--every", type=int, default=1, help="correct every nth sentence")
    arguments = parser.parse_args()
    common.header("torch", "onnxruntime")
    torch.set_num_threads(common.THREADS)
    with tempfile.TemporaryDirectory() as scratch:
        parts[arguments.part](arguments, Path(scratch))


if __name__ == "__main__":
    main()
