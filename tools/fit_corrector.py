"""Fit the spelling corrector's constants: python tools/fit_corrector.py SIGHAN_TRAIN CMRC_JSON

It runs the corrector as it is, records what that weighs, and prints new weights for
`spelling/weights.py`. It needs scikit-learn, and about 20 minutes on two cores. Of CMRC it reads
every second context, and leaves the others to `benchmarks/spelling.py`.
"""

import json
import random
import re
import sys
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from extra_tokenizers import SpellingCorrector
from extra_tokenizers.spelling.confusions import Likeness
from extra_tokenizers.spelling.weights import Weights

LONGEST, CANDIDATES = 50, 12
FLAGS = len(Likeness) - 1
OF_SOUND = [*range(Likeness.NEAR_BY_USUAL_READINGS.bit_length()), FLAGS - 2, FLAGS - 1]


class Recorder(SpellingCorrector):
    """Keeps each place's likeliest candidates, by the present weights and by the model alone."""

    def record(self, pairs):
        self.pairs, self.rows = pairs, {self._suspicion: [], self._confidence: []}
        self([source for source, _ in pairs])
        return [np.concatenate(rows) for rows in self.rows.values()]

    def _score(self, weighing, place, terms):
        scores = super()._score(weighing, place, terms)
        alone = np.where(np.isfinite(scores), terms[-2], -np.inf)
        top = np.union1d(
            *(np.argpartition(-each, CANDIDATES)[:CANDIDATES] for each in (scores, alone))
        )
        meant = self.pairs[place.number][1][place.start]
        is_meant = [self._model.chars[index] == meant for index in top]
        flags = self._confusions.of(place.written, place.script)[top]
        values = [each[top] if np.ndim(each) else each for each in terms]
        columns = np.broadcast_arrays(place.number, place.start, is_meant, flags, *values)
        self.rows[weighing].append(np.stack(columns, axis=1, dtype=np.float32))
        return scores


def read(sighan, cmrc):
    """Pairs with typos, and as many without: SIGHAN's corrections, and edited prose."""
    lines = Path(sighan).read_text(encoding="utf-8").splitlines()[1:]
    pairs = [pair for line in lines if len((pair := line.split("\t"))[0]) <= LONGEST]
    pairs = [pair for pair in pairs if pair[0] != pair[1] and len(pair[0]) == len(pair[1])]
    random.Random(0).shuffle(pairs)
    articles = json.loads(Path(cmrc).read_bytes())["data"]
    contexts = [each["context"] for article in articles for each in article["paragraphs"]]
    prose = [each for text in contexts[::2] for each in re.findall("[^。！？]+[。！？]", text)]
    right = [target for _, target in pairs[2400:3600]], prose[:1200]
    return pairs[:2400], *([(each, each) for each in group] for group in right)


def fit(rows, wrong, unused=()):
    """The first `wrong` sentences have typos. The others count thrice, as most have none."""
    holds = rows[:, 3:4].astype(int) >> np.arange(FLAGS) & 1
    holds[:, [*unused]] = 0
    model = LogisticRegression(solver="newton-cholesky")
    model.fit(np.hstack([holds, rows[:, 4:]]), rows[:, 2], np.where(rows[:, 0] < wrong, 1, 3))
    bias, *values = np.round([*model.intercept_, *model.coef_[0]], 2).tolist()
    return Weights(bias, tuple(values[FLAGS:]), tuple(values[:FLAGS]))


def print_curve(weights, rows, groups):
    """By threshold: F1 as if half the sentences were right, and the right ones that change."""
    scores = weights.score(rows[:, 3].astype(int), rows[:, 4:].T)
    pairs, bounds = [pair for group in groups for pair in group], np.cumsum([*map(len, groups)])
    typos = [{at for at, char in enumerate(a) if char != b[at]} for a, b in pairs]
    for threshold in np.arange(0.2, 0.65, 0.05):
        edits = [{} for _ in pairs]
        passed = np.flatnonzero(scores > np.log(threshold / (1 - threshold)))
        for number, start, is_meant in rows[passed[np.argsort(-scores[passed])], :3].astype(int):
            if edits[number].keys().isdisjoint(range(start - 1, start + 2)):
                edits[number][start] = is_meant
        changed = [part.mean() for part in np.split(np.array([*map(bool, edits)]), bounds[:-1])]
        mended = [a.keys() == b and all(a.values()) for a, b in zip(edits, typos, strict=True)]
        f1 = 2 * np.mean(mended[: bounds[0]]) / (1 + changed[0] + changed[1])
        print(f"  {threshold:.2f}: F1 {f1:.1%}, changed {changed[1]:.1%} and {changed[2]:.1%}")


def main():
    groups = read(*sys.argv[1:])
    first, second = Recorder.from_pretrained().record([pair for each in groups for pair in each])
    for title, unused in (("With sound", ()), ("Without", OF_SOUND)):
        suspicion, confidence = (fit(rows, len(groups[0]), unused) for rows in (first, second))
        print(title, suspicion, confidence, sep="\n")
        print_curve(confidence, second, groups)


if __name__ == "__main__":
    main()
