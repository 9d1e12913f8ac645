"""Fit the spelling corrector's constants: python tools/fit_corrector.py CORPORA_FOLDER

It runs the corrector as it is, records what that weighs, and prints new weights for
`spelling/evidence.py`. It needs scikit-learn, and in bfloat16 about 20 minutes of one core. Of
CMRC's contexts and CSCD-NS's sentences it reads the first, third and so on, and leaves the others
to `benchmarks/spelling.py`.
"""

import json
import random
import re
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from extra_tokenizers import SpellingCorrector
from extra_tokenizers.spelling.confusions import Likeness
from extra_tokenizers.spelling.evidence import THRESHOLD, Weights

CANDIDATES = 12
FLAGS = len(Likeness) - 1
OF_SOUND = [*range(Likeness.SAME_USUAL_READING.bit_length()), FLAGS - 2, FLAGS - 1]
# How much each group counts in the fit. Most real sentences have no typo.
IMPORTANCE = {"SIGHAN wrong": 1, "SIGHAN right": 3, "prose": 6, "CSCD wrong": 1, "CSCD right": 2}
# The share of correct sentences that may change at the default threshold.
LIMITS = {"SIGHAN right": 0.03, "prose": 0.04, "CSCD right": 0.07}


class Recorder(SpellingCorrector):
    """Keeps each place's likeliest candidates, by the present weights and by the model alone."""

    def record(self, pairs):
        """For each stage, rows of: sentence, position, whether meant, flags, the model's terms."""
        self.known = {source: (number, target) for number, (source, target) in enumerate(pairs)}
        self.rows = {self._suspicion: [], self._confidence: []}
        self([*self.known], threshold=1)  # Without edits there is no second look.
        return [np.concatenate(rows) for rows in self.rows.values()]

    def _score(self, weighing, place, terms):
        scores = super()._score(weighing, place, terms)
        *_, by_model = filter(np.ndim, terms)
        alone = np.where(np.isfinite(scores), by_model, -np.inf)
        top = np.union1d(
            *(np.argpartition(-each, CANDIDATES)[:CANDIDATES] for each in (scores, alone))
        )
        number, target = self.known[place.piece.text]
        is_meant = [self._model.chars[index] == target[place.start] for index in top]
        flags = self._confusions.of(place.written, place.piece.script)[top]
        values = [each[top] if np.ndim(each) else each for each in terms]
        columns = np.broadcast_arrays(number, place.start, is_meant, flags, *values)
        self.rows[weighing].append(np.stack(columns, axis=1, dtype=np.float32))
        return scores


def read(folder):
    """Pairs of a source and a target by group. Each source is one piece, and occurs once."""

    def pairs_in(name):
        lines = Path(folder, name).read_text(encoding="utf-8").splitlines()[1:]
        return [tuple(line.split("\t")) for line in lines]

    sighan = [(a, b) for a, b in pairs_in("sighan-train.tsv") if a != b and len(b) == len(a) <= 50]
    random.Random(0).shuffle(sighan)
    articles = json.loads(Path(folder, "cmrc2018-trial.json").read_bytes())["data"]
    contexts = [each["context"] for article in articles for each in article["paragraphs"]]
    prose = [each for text in contexts[::2] for each in re.findall("[^。！？]+[。！？]", text)]
    native = pairs_in("cscd-ns-dev.tsv")[::2]
    groups = {
        "SIGHAN wrong": sighan[:2400],
        "SIGHAN right": [(target, target) for _, target in sighan[2400:3600]],
        "prose": [(each, each) for each in prose[:1200]],
        "CSCD wrong": [(a, b) for a, b in native if a != b],
        "CSCD right": [(a, b) for a, b in native if a == b],
    }
    return {
        name: [(a, b) for a, b in dict(pairs).items() if len(a) <= 126]
        for name, pairs in groups.items()
    }


def fit(rows_by_group, unused):
    rows = np.concatenate([*rows_by_group.values()])
    importance = [np.full(len(own), IMPORTANCE[name]) for name, own in rows_by_group.items()]
    holds = rows[:, 3:4].astype(int) >> np.arange(FLAGS) & 1
    holds[:, [*unused]] = 0
    model = LogisticRegression(solver="newton-cholesky")
    model.fit(np.hstack([holds, rows[:, 4:]]), rows[:, 2], np.concatenate(importance))
    bias, *values = np.round([*model.intercept_, *model.coef_[0]], 2).tolist()
    return Weights(bias, tuple(values[FLAGS:]), tuple(values[:FLAGS]))


def calibrated(weights, rows_by_group, groups):
    """The weights with the highest bias that keeps within `LIMITS`."""
    needed = []
    for name, limit in LIMITS.items():
        rows, best = rows_by_group[name], np.full(len(groups[name]), -99.0)
        scores = weights.score(rows[:, 3].astype(int), rows[:, 4:].T)
        np.maximum.at(best, rows[:, 0].astype(int), scores)
        needed.append(np.quantile(best, 1 - limit))
    shift = np.log(THRESHOLD / (1 - THRESHOLD)) - max(needed)
    return replace(weights, bias=round(float(weights.bias + shift), 2))


def report(groups, recorded):
    first, second = ({name: rows[stage] for name, rows in recorded.items()} for stage in (0, 1))
    for title, unused in (("With sound", ()), ("Without", OF_SOUND)):
        print(title, fit(first, unused), calibrated(fit(second, unused), second, groups), sep="\n")


if __name__ == "__main__":
    groups, recorder = read(sys.argv[1]), Recorder.from_pretrained(dtype="bfloat16")
    report(groups, {name: recorder.record(pairs) for name, pairs in groups.items()})
