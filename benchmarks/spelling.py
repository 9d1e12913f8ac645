"""The spelling corrector on SIGHAN 2015, CSCD-NS and edited prose. It downloads its model.

python benchmarks/spelling.py scores [--dtype bfloat16] [--thresholds 0.2 0.4] [--without-sound]
python benchmarks/spelling.py speed
python benchmarks/spelling.py words

`words` reads the dictionary of jieba, which you install yourself.
"""

import argparse
import random
import re
from functools import partial
from importlib import metadata

import common
import torch

from extra_tokenizers import SpellingCorrector
from extra_tokenizers.pinyin.han import is_han
from extra_tokenizers.spelling.corrector import DEFAULT_MODEL
from extra_tokenizers.spelling.draft import Draft
from extra_tokenizers.spelling.terms import Words
from extra_tokenizers.spelling.weights import THRESHOLD, Weights


class Remembering(SpellingCorrector):
    """Examines a piece once, whatever the threshold."""

    def _propose(self, new):
        known = vars(self).setdefault("known", {})
        known |= super()._propose([piece for piece in new if piece not in known])
        return {piece: known[piece] for piece in new}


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
    exact = SpellingCorrector.from_pretrained(arguments.model)
    rounded = SpellingCorrector.from_pretrained(arguments.model, dtype="bfloat16")
    jobs = {"pass": partial(forward, exact), "float32": exact, "bfloat16": rounded}
    times = common.race({name: partial(job, texts) for name, job in jobs.items()}, rounds=2)
    common.report("Correct prose", len(texts) / times["float32"], "sentences/s")
    common.report("Time over one forward pass", times["float32"] / times["pass"], at_most=2.6)
    common.report("bfloat16 over float32", times["float32"] / times["bfloat16"])


def report_words(arguments):
    """How often a list changes correct text, and what the longest list costs."""
    file = metadata.distribution("jieba").locate_file("jieba/dict.txt")
    entries = [line.split() for line in file.read_text(encoding="utf-8").splitlines()]
    entries = [each for each in entries if len(each[0]) >= 3 and is_han(each[0])]
    entries.sort(key=lambda each: -int(each[1]))
    names = [word for word, _, kind in entries if kind in ("nr", "nrt", "ns", "nt", "nz")]
    lists = {
        "1,000 names and terms": random.Random(0).sample(names[:20_000], 1000),
        "The 20,000 commonest names and terms": names[:20_000],
        "The 100,000 commonest words": (common_words := [word for word, *_ in entries[:100_000]]),
    }
    texts = [target for pairs in test_sets().values() for _, target in pairs]
    for title, words in lists.items():
        index = Words(words)
        changed = sum(Draft(text, Words([]), index).text != text for text in texts)
        common.report(f"{title}: of {len(texts):,} changed", 100 * changed / len(texts), "%")
    corrector = SpellingCorrector.from_pretrained(arguments.model)
    common.report(
        "The first call adds", common.measure(partial(corrector, "abc", words=common_words))[0], "s"
    )
    for title, some in (("One sentence", texts[-1]), ("64 sentences", texts[-64:])):
        jobs = {
            "with": partial(corrector, some, words=common_words),
            "without": partial(corrector, some),
        }
        times = common.race(jobs, rounds=2)
        common.report(f"{title}: time with 100,000 words", times["with"] / times["without"])


def main():
    parts = {"scores": report_scores, "speed": report_speed, "words": report_words}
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
