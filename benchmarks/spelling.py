"""The spelling corrector on SIGHAN 2015 and on edited prose. It downloads bert-base-chinese."""

import re
import time

import common
import torch

from extra_tokenizers import SpellingCorrector
from extra_tokenizers.spelling.weights import THRESHOLD, Weights

THRESHOLDS = sorted({0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 0.9, THRESHOLD})


class WithoutSound(SpellingCorrector):
    """Its constants come from the same fit, with every likeness in sound left out."""

    _suspicion = Weights(
        bias=-1.74,
        model=(0.84, -0.37),
        likeness=(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.46, 0.36, 0.0, 0.0),
    )
    _confidence = Weights(
        bias=-4.55,
        model=(0.2, 0.47, -0.22),
        likeness=(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.07, 1.34, 0.0, 0.0),
    )


def at(threshold, texts, results):
    """What a higher threshold leaves of the edits."""
    for text, result in zip(texts, results, strict=True):
        new = {edit["start"]: edit["new"] for edit in result["edits"] if edit["score"] > threshold}
        yield "".join(new.get(place, char) for place, char in enumerate(text))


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


def timed(function, *arguments, **options):
    start = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - start


def main():
    common.header("torch")
    torch.set_num_threads(common.THREADS)
    pairs = [line.split("\t") for line in common.lines("sighan15-test.tsv")[1:]]
    texts = [source for source, _ in pairs]
    # The other contexts have set the constants.
    prose = [
        x for text in common.long_texts()[1::2] for x in re.findall("[^。！？]+[。！？]", text)
    ]
    corrector = SpellingCorrector.from_pretrained(threshold=THRESHOLDS[0])
    results, seconds = timed(corrector, texts)
    common.report("Speed", len(texts) / seconds, "sentences/s")
    common.report(
        "Time over one forward pass", seconds / timed(forward, corrector, texts)[1], at_most=3
    )

    in_prose = corrector(prose)
    soundless = WithoutSound(corrector.model, corrector.tokenizer, threshold=THRESHOLDS[0])(texts)
    print(f"{len(pairs)} pairs, {len(prose)} sentences of prose. The default is {THRESHOLD}.")
    print("Threshold | precision | recall | F1 | correct changed | prose changed | without sound")
    for threshold in THRESHOLDS:
        row = [
            *scores(pairs, at(threshold, texts, results)),
            scores([*zip(prose, prose, strict=True)], at(threshold, prose, in_prose))[-1],
            *scores(pairs, at(threshold, texts, soundless))[2:],
        ]
        print(threshold, *(f"{each:.1%}" for each in row), sep=" | ")


if __name__ == "__main__":
    main()
