"""The spelling corrector on SIGHAN 2015, CSCD-NS and edited prose. It downloads its model.

python benchmarks/spelling.py scores [--dtype bfloat16] [--thresholds 0.2 0.4] [--without-sound]
python benchmarks/spelling.py technical
python benchmarks/spelling.py recurring
python benchmarks/spelling.py coverage
python benchmarks/spelling.py speed [--dtype bfloat16]
python benchmarks/spelling.py words

`words` reads the dictionary of jieba, which you install yourself.
"""

import argparse
import json
import random
import re
from collections import Counter
from functools import partial
from importlib import metadata

import common
import torch

from extra_tokenizers import SpellingCorrector
from extra_tokenizers.cli.correct import correct_all, draft_of
from extra_tokenizers.cli.documents import Document
from extra_tokenizers.pinyin.han import count_han, is_han
from extra_tokenizers.spelling.corrector import DEFAULT_MODEL
from extra_tokenizers.spelling.draft import Draft
from extra_tokenizers.spelling.evidence import THRESHOLD, Weights
from extra_tokenizers.spelling.markdown import Hold, find_prose
from extra_tokenizers.spelling.terms import Words


class Remembering(SpellingCorrector):
    """Examines a piece once, whatever the threshold."""

    def _propose(self, batch):
        known = vars(self).setdefault("known", {})
        if new := [piece for piece in batch if piece not in known]:
            known |= super()._propose(new)
        return {piece: known[piece] for piece in batch}


class WordsOnly(SpellingCorrector):
    """Makes only the edits that the user's words call for."""

    def _propose(self, batch):
        return {piece: {} for piece in batch}


class WithoutSound(Remembering):
    """Its constants come from the same fit, with every likeness in sound left out."""

    _suspicion = Weights(-1.72, (0.86, -0.39), (*[0.0] * 7, 0.29, 0.29, 0.0, 0.0))
    _confidence = Weights(
        -4.52, (0.49, -0.51, 0.3, 0.49, -0.19, -0.16), (*[0.0] * 7, 0.05, 0.94, 0.0, 0.0)
    )


def test_sets():
    """Pairs of a source and a target. The other halves of the last two have set the constants."""
    sighan, native = (
        [line.split("\t") for line in common.lines(name)[1:]]
        for name in ("sighan15-test.tsv", "cscd-ns-dev.tsv")
    )
    contexts = common.long_texts()[1::2]
    prose = [each for text in contexts for each in re.findall("[^。！？]+[。！？]", text)]
    return {"SIGHAN": sighan, "CSCD-NS": native[1::2], "prose": [(each, each) for each in prose]}


def scores(pairs, corrections):
    """By sentence: precision, recall, F1, and the share of the correct ones that are changed."""
    rows = [(*pair, ours) for pair, ours in zip(pairs, corrections, strict=True)]
    changed = sum(ours != source for source, _, ours in rows)
    wrong = sum(target != source for source, target, _ in rows)
    right = sum(ours == target != source for source, target, ours in rows)
    spoilt = sum(ours != target == source for source, target, ours in rows)
    f1 = 2 * right / max(changed + wrong, 1)
    return right / max(changed, 1), right / max(wrong, 1), f1, spoilt / (len(rows) - wrong)


def forward(corrector, texts):
    """One plain pass, in batches that are sorted by length as the corrector's are."""
    texts, size = sorted(texts, key=len), corrector.batch_size
    with torch.inference_mode():
        for start in range(0, len(texts), size):
            batch = corrector.tokenizer(
                texts[start : start + size], padding=True, return_tensors="pt"
            )
            corrector.model(**batch)


def report_scores(arguments):
    kind = WithoutSound if arguments.without_sound else Remembering
    corrector = kind.from_pretrained(arguments.model, dtype=arguments.dtype)
    print("Set | sentences | threshold | precision | recall | F1 | correct ones changed")
    for name in arguments.sets:
        pairs = test_sets()[name][:: arguments.every]
        for threshold in arguments.thresholds:
            results = corrector([source for source, _ in pairs], threshold=threshold)
            row = (f"{each:.2%}" for each in scores(pairs, [each["text"] for each in results]))
            print(name, len(pairs), threshold, *row, sep=" | ", flush=True)


def report_speed(arguments):
    texts = [source for source, _ in test_sets()["prose"][::12]]
    load = partial(SpellingCorrector.from_pretrained, arguments.model, device="cpu")
    exact = load(dtype="float32")
    jobs = {"pass": partial(forward, exact), "float32": exact}
    if arguments.dtype != "float32":
        jobs["other"] = load(dtype=arguments.dtype)
    times = common.race({name: partial(job, texts) for name, job in jobs.items()}, rounds=2)
    common.report("Correct prose", len(texts) / times["float32"], "sentences/s")
    common.report("Time over one forward pass", times["float32"] / times["pass"], at_most=2.6)
    if "other" in times:
        common.report(f"{arguments.dtype} over float32", times["float32"] / times["other"])


def as_one_run(corrector, documents):
    drafts = [(each, draft_of(each, Words([]), Words([]))) for each in documents]
    return correct_all(corrector, drafts)


def report_coverage(arguments):
    """How much prose may be written, and how much of a plain text is examined. Needs no model."""
    holds = Counter()
    for line in common.lines("technical-pages.jsonl"):
        for start, end, hold in find_prose(json.loads(line)["text"], is_markdown=True):
            holds[hold] += end - start
    not_in_doubt = 100 * (1 - holds[Hold.DOUBT] / holds.total())
    common.report("The pages' prose that is not in doubt", not_in_doubt, "%", at_least=98)
    writable = 100 * holds[Hold.NONE] / holds.total()
    common.report("Their prose that is written in place", writable, "%", at_least=95)
    printed = sum(count for hold, count in holds.items() if not hold or hold.is_only_in_place)
    common.report("That, of what a printed copy corrects", 100 * holds[Hold.NONE] / printed, "%")
    reviews = "\n".join(line.split("\t")[1] for line in common.lines("chnsenticorp-train.tsv")[1:])
    examined = Draft(reviews, Words([]), Words([])).is_fixed.count(0) / count_han(reviews)
    common.report("Reviews in one file: not examined", 100 * (1 - examined), "%", at_most=0.5)


def report_recurring(arguments):
    """SIGHAN's right edits that are dropped when it is one run with a long correct text."""
    corrector = Remembering.from_pretrained(arguments.model, dtype=arguments.dtype)
    pairs = test_sets()["SIGHAN"]
    names = ("cscd-ns-dev.tsv", "sighan-train.tsv")
    correct = [line.split("\t")[1] for name in names for line in common.lines(name)[1:]]
    texts = [source for source, _ in pairs]
    documents = [Document.decode("-", text.encode(), "utf-8") for text in texts + correct]

    def right_edits(edits_by_text):
        return {
            (number, edit["start"])
            for number, ((_, target), edits) in enumerate(zip(pairs, edits_by_text, strict=False))
            for edit in edits
            if target[edit["start"]] == edit["new"]
        }

    alone = right_edits(result["edits"] for result in corrector(texts))
    together = right_edits(result.edits for result in as_one_run(corrector, documents))
    gold = sum(a != b for source, target in pairs for a, b in zip(source, target, strict=True))
    title = f"Of {gold} gold edits, lost beside {sum(map(len, correct)):,} correct characters"
    common.report(title, len(alone - together), "", at_most=0.02 * gold)


def report_technical(arguments):
    """Edited documentation. Each project's pages are one run of the command."""
    corrector = Remembering.from_pretrained(arguments.model, dtype=arguments.dtype)
    pages = [json.loads(line) for line in common.lines("technical-pages.jsonl")]
    labelled, flagged = Counter(), Counter()
    for project in dict.fromkeys(page["project"] for page in pages):
        own = [page for page in pages if page["project"] == project]
        documents = [Document.decode(p["page"], p["text"].encode(), "utf-8") for p in own]
        results = as_one_run(corrector, documents)
        for page, (document, typos) in zip(own, results, strict=True):
            verdicts = {(f["line"], f["column"], f["new"]): f["verdict"] for f in page["flags"]}
            labelled.update(verdicts.values())
            for edit, _ in typos:
                at, line = edit["start"], document.line_index(edit["start"])
                verdict = verdicts.get((line + 1, at - document.lines[line][0] + 1, edit["new"]))
                flagged[verdict or "unlabelled"] += 1
                context = document.text[max(at - 8, 0) : at + 9]
                print(f"  {verdict}: {edit['old']} -> {edit['new']} in {context!r}", flush=True)
    for verdict, limit in (("false alarm", {"at_most": 6}), ("typo", {"at_least": 9})):
        common.report(f"Flagged, of {labelled[verdict]}: {verdict}", flagged[verdict], "", **limit)
    print(f"  All flags: {dict(flagged)}")
    common.report("Precision", 100 * flagged["typo"] / flagged.total(), "%")

    # The fixes of the same projects' histories, each line alone.
    pairs = [line.split("\t") for line in common.lines("technical-typos.tsv")[1:]]
    results, fixed, total = corrector([source for source, _ in pairs]), Counter(), Counter()
    for (source, target), result in zip(pairs, results, strict=True):
        wrong = [at for at, (a, b) in enumerate(zip(source, target, strict=True)) if a != b]
        is_double = any(at + 1 in wrong for at in wrong)
        kind = "two characters side by side" if is_double else "single characters"
        total[kind] += 1
        fixed[kind] += all(result["text"][at] == target[at] for at in wrong)
    for kind, count in total.items():
        common.report(f"Fixed, of {count} lines with typos of {kind}", fixed[kind], "")


def report_words(arguments):
    """How often a list changes correct text, and what the longest lists cost."""
    file = metadata.distribution("jieba").locate_file("jieba/dict.txt")
    entries = [line.split() for line in file.read_text(encoding="utf-8").splitlines()]
    entries = [each for each in entries if len(each[0]) >= 3 and is_han(each[0])]
    entries.sort(key=lambda each: -int(each[1]))
    names = [word for word, _, kind in entries if kind in ("nr", "nrt", "ns", "nt", "nz")]
    common_words = [word for word, *_ in entries[:100_000]]
    texts = [target for pairs in test_sets().values() for _, target in pairs]
    corrector = WordsOnly.from_pretrained(arguments.model, dtype=arguments.dtype)
    for title, words, limit in (
        ("1,000 names and terms", random.Random(0).sample(names[:20_000], 1000), None),
        ("The 20,000 commonest names and terms", names[:20_000], 1.5),
    ):
        changed = sum(bool(result["edits"]) for result in corrector(texts, words=words))
        share = 100 * changed / len(texts)
        common.report(f"{title}: of {len(texts):,} changed", share, "%", at_most=limit)

    companies = [f"北京市{word}有限公司" for word in common_words]
    sentences = [f"北京市的{text}" for text in texts[:100]]
    for title, words in (("common words", common_words), ("that start alike", companies)):

        def search(words=words):
            index = Words(words)
            return [Draft(text, Words([]), index).near_misses() for text in sentences]

        seconds, _ = common.measure(search)
        common.report(f"Indexing 100,000 {title}, and searching 100 sentences", seconds, "s")


def main():
    parts = {"scores": report_scores, "speed": report_speed, "words": report_words}
    parts |= {"technical": report_technical, "recurring": report_recurring}
    parts |= {"coverage": report_coverage}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=parts)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--dtype", default="float32")
    parser.add_argument("--thresholds", nargs="+", type=float, default=[THRESHOLD])
    parser.add_argument("--sets", nargs="+", default=["SIGHAN", "CSCD-NS", "prose"])
    parser.add_argument("--every", type=int, default=1, help="score every nth sentence")
    parser.add_argument("--without-sound", action="store_true")
    arguments = parser.parse_args()
    common.header("torch")
    torch.set_num_threads(common.THREADS)
    parts[arguments.part](arguments)


if __name__ == "__main__":
    main()
