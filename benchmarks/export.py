"""Exported models beside torch. It downloads bert-base-chinese, and needs the `export` extra.

python benchmarks/export.py speed [--beside SRC]
python benchmarks/export.py masked-lm [--beside SRC]
python benchmarks/export.py corrector [--every 5]
python benchmarks/export.py tagger FOLDER        trained on Weibo NER by examples/ner.py
python benchmarks/export.py classifier FOLDER    trained on ChnSentiCorp by examples/classify.py

SRC is the `src` folder of another release, whose int8 model then runs too. With `--keep FOLDER`,
the exports stay there, and the next run uses them again.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections import defaultdict
from functools import partial
from pathlib import Path

import common
import numpy as np
import torch
from spelling import scores, test_sets
from transformers import (
    AutoModelForMaskedLM,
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
from extra_tokenizers.export.steps import export
from extra_tokenizers.runtime.exported import WANTED
from extra_tokenizers.runtime.sessions import import_onnxruntime
from extra_tokenizers.spelling.corrector import DEFAULT_MODEL

onnxruntime = import_onnxruntime("This benchmark", extra="export")
BEFORE = "int8 of the other tree"
INTEGER_PRODUCTS = {"MatMulInteger", "MatMulIntegerToFloat", "DynamicQuantizeMatMul"}
FLOAT_PRODUCTS = {"MatMul", "FusedMatMul", "Gemm"}


def exported(source, folder, **options):
    """The float model and the int8 one."""
    if not folder.exists():
        export(str(source), folder, partial(print, " "), int8=True, **options)
    return [
        ExportedModel.from_pretrained(folder, quantized=each, threads=common.THREADS)
        for each in (False, True)
    ]


def exported_before(arguments, source, folder):
    """By its title, the int8 model that the source tree of `--beside` writes, if there is one."""
    if not arguments.beside:
        return {}
    folder = folder.with_name(f"{folder.name}-before")
    if not folder.exists():
        program = "from extra_tokenizers.cli import app; app()"
        command = [sys.executable, "-c", program, "export", source, folder, "--int8"]
        subprocess.run(command, check=True, env=os.environ | {"PYTHONPATH": arguments.beside})
    return {BEFORE: exported(source, folder)[1]}


def race(model, batch, runs, ids):
    """Print and return the speed of each export over torch's."""
    rows, length = ids.shape
    jobs = {"torch": partial(model, **batch)}
    jobs |= {name: partial(run, ids) for name, run in runs.items()}
    with torch.inference_mode():
        times = common.race(jobs, rounds=40 if rows == 1 else 5)
    speeds = {name: times["torch"] / times[name] for name in runs}
    for name, speed in speeds.items():
        common.report(f"{rows}×{length}: {name} over torch", speed)
    return speeds


def batches_of(tokenizer):
    for rows, length in ((1, 22), (8, 128)):
        texts = common.long_texts()[:rows]
        yield tokenizer(texts, truncation=True, max_length=length, return_tensors="pt")


def report_sizes(runs):
    for name, each in runs.items():
        common.report(f"Size: {name}", each.path.stat().st_size / 2**20, "MiB")


def report_shares(model, ids, scratch):
    """Where the time goes, by ONNX Runtime's profiler. Each node counts with its best time."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = common.THREADS
    options.enable_profiling = True
    options.profile_file_prefix = str(scratch / "profile")
    session = onnxruntime.InferenceSession(model.path, options)
    for _ in range(5):
        inputs = {"attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        session.run(None, {"input_ids": ids} | inputs)
    times = defaultdict(list)
    for event in json.loads(Path(session.end_profiling()).read_bytes()):
        if event["name"].endswith("_kernel_time"):
            times[event["args"]["op_name"], event["name"]].append(event["dur"])
    total = sum(map(min, times.values()))
    kinds = {"int8 products": INTEGER_PRODUCTS, "all products": INTEGER_PRODUCTS | FLOAT_PRODUCTS}
    for title, operators in kinds.items():
        inside = sum(min(each) for (operator, _), each in times.items() if operator in operators)
        common.report(f"  int8's time outside {title}", 100 * (1 - inside / total), "%")


def report_speed(arguments, scratch):
    tokenizer = ChineseBertTokenizer.from_pretrained(common.CHINESEBERT)
    with warnings.catch_warnings(action="ignore"):
        model = ChineseBertModel.from_pretrained(DEFAULT_MODEL)
    model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    model.set_tokenizer(tokenizer)
    for weight in (
        model.embeddings.map_fc.weight,
        model.embeddings.glyph_embeddings.embedding.weight,
    ):
        weight.data += 0.01 * torch.randn_like(weight)  # As if pinyin and glyphs had been trained.
    for each in (model, tokenizer):
        each.save_pretrained(scratch / "source")
    runs = {"plain BERT": exported(DEFAULT_MODEL, scratch / "bert", task="feature-extraction")[0]}
    runs["float"], runs["int8"] = exported(scratch / "source", scratch / "encoder")
    runs |= exported_before(arguments, scratch / "source", scratch / "encoder")
    report_sizes(runs)
    for batch in batches_of(tokenizer):
        ids = batch["input_ids"].clamp(max=21127).numpy()  # BERT's vocabulary is the smaller one.
        speeds = race(model, batch, runs, ids)
        common.report(
            "  float over plain BERT", speeds["float"] / speeds["plain BERT"], at_least=0.9
        )
        if BEFORE in runs:
            common.report(
                "  int8 over the other tree's", speeds["int8"] / speeds[BEFORE], at_least=1
            )
        report_shares(runs["int8"], ids, scratch)


def report_masked_lm(arguments, scratch):
    tokenizer = AutoTokenizer.from_pretrained(DEFAULT_MODEL)
    model = AutoModelForMaskedLM.from_pretrained(DEFAULT_MODEL)
    runs = dict(zip(("float", "int8"), exported(DEFAULT_MODEL, scratch / "lm"), strict=True))
    runs |= exported_before(arguments, DEFAULT_MODEL, scratch / "lm")
    report_sizes(runs)
    for batch, target in zip(batches_of(tokenizer), (1.25, 1), strict=True):
        speeds = race(model, batch, runs, batch["input_ids"].numpy())
        if BEFORE in runs:
            ratio = speeds["int8"] / speeds[BEFORE]
            common.report("  int8 over the other tree's", ratio, at_least=target)
    report_errors(tokenizer, runs)


def report_errors(tokenizer, runs):
    """The KL divergence from the float model at masked tokens, and the effect of the batch."""
    texts = [*dict.fromkeys(common.short_texts())][:160]
    encoded = tokenizer(texts, padding=True, truncation=True, max_length=48, return_tensors="np")
    ids, mask = encoded["input_ids"], encoded["attention_mask"]
    is_masked = np.random.default_rng(0).random(ids.shape) < 0.15
    is_masked &= ~np.isin(ids, tokenizer.all_special_ids)
    ids[is_masked], mask[is_masked] = tokenizer.mask_token_id, WANTED

    def logits(run, rows):
        length = np.count_nonzero(mask[rows], axis=1).max()
        return run(ids[rows, :length], mask[rows, :length])["logits"][0]

    def log_probabilities(run):
        parts = [logits(run, slice(start, start + 8)) for start in range(0, len(ids), 8)]
        return torch.from_numpy(np.concatenate(parts)).log_softmax(-1)

    exact = log_probabilities(runs["float"])
    for name in [*runs][1:]:
        run = runs[name]
        divergence = (exact.exp() * (exact - log_probabilities(run))).sum(-1).mean()
        common.report(f"{name}: divergence at {len(exact)} masks", 1000 * divergence, "/ 1000")
        rows = np.flatnonzero(is_masked.any(axis=1))[:16]
        alone = np.concatenate([logits(run, [row]) for row in rows])
        moved = np.abs(alone - logits(run, rows)).max()
        common.report(f"{name}: a logit moves with the batch by", 1000 * moved, "/ 1000")


def report_corrector(arguments, scratch):
    pairs = test_sets()["SIGHAN"][:: arguments.every]
    exported(DEFAULT_MODEL, scratch / "lm")
    correctors = {
        "torch": SpellingCorrector.from_pretrained(dtype="float32", device="cpu"),
        "int8": SpellingCorrector.from_pretrained(scratch / "lm", threads=common.THREADS),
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
    _, int8 = exported(arguments.folder, scratch / "tagger")
    model = AutoModelForTokenClassification.from_pretrained(arguments.folder, dtype="float32")
    f1s = [
        100
        * score_entities(rows, predict_entities(rows, each, AutoTokenizer.from_pretrained(folder)))[
            "f1"
        ]
        for each, folder in ((model, arguments.folder), (int8, scratch / "tagger"))
    ]
    report_loss("F1 on Weibo's dev and test sets", *f1s)


def report_classifier(arguments, scratch):
    rows = sorted(
        (line.split("\t") for line in common.lines("chnsenticorp-dev.tsv")[1:]),
        key=lambda row: len(row[1]),
    )
    _, int8 = exported(arguments.folder, scratch / "classifier")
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
    parts = {"speed": report_speed, "masked-lm": report_masked_lm, "corrector": report_corrector}
    parts |= {"tagger": report_tagger, "classifier": report_classifier}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=parts)
    parser.add_argument("folder", nargs="?")
    parser.add_argument("--every", type=int, default=1, help="correct every nth sentence")
    parser.add_argument("--beside", metavar="SRC")
    parser.add_argument("--keep", metavar="FOLDER")
    arguments = parser.parse_args()
    common.header("torch", "onnxruntime")
    torch.set_num_threads(common.THREADS)
    with tempfile.TemporaryDirectory() as scratch:
        parts[arguments.part](arguments, Path(arguments.keep or scratch))


if __name__ == "__main__":
    main()
