"""What the benchmarks share. Import it first: it binds the process to one core (Linux only).

With THREADS=2 in the environment, the process and the Rust tokenizers get two.
"""

import copy
import gzip
import json
import math
import os
import platform
import subprocess
import sys
import time
from functools import partial
from importlib import metadata
from itertools import product
from pathlib import Path

THREADS = int(os.environ.get("THREADS", 1))
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ[variable] = "1"
os.environ["RAYON_NUM_THREADS"] = str(THREADS)
os.environ["TOKENIZERS_PARALLELISM"] = str(THREADS > 1).lower()
os.environ["TRANSFORMERS_VERBOSITY"] = "error"
# For a library that ignores those.
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-THREADS:])

if "EXTRA_TOKENIZERS_TEST_DATA" not in os.environ:
    sys.exit("Set EXTRA_TOKENIZERS_TEST_DATA to the folder of reference data.")
DATA = Path(os.environ["EXTRA_TOKENIZERS_TEST_DATA"])
CHINESEBERT, DALLE_MINI = DATA / "chinesebert-tokenizer", DATA / "dalle-mini"


def lines(name):
    return (DATA / "corpora" / name).read_text(encoding="utf-8").rstrip("\n").split("\n")


def reviews():
    return [line.split("\t")[1] for line in lines("chnsenticorp-train.tsv")[1:]]


def short_texts():
    return [text for line in lines("xnli-zh-dev.tsv") for text in line.split("\t")[:2]]


def long_texts():
    articles = json.loads((DATA / "corpora/cmrc2018-trial.json").read_bytes())["data"]
    return [paragraph["context"] for article in articles for paragraph in article["paragraphs"]]


def questions():
    """CMRC's questions, as rows in the layout of the `squad` dataset."""
    articles = json.loads((DATA / "corpora/cmrc2018-trial.json").read_bytes())["data"]
    return [
        {
            "question": each["question"],
            "context": paragraph["context"],
            "answers": {
                "text": [str(each["answers"][0]["text"])],
                "answer_start": [each["answers"][0]["answer_start"]],
            },
        }
        for article in articles
        for paragraph in article["paragraphs"]
        for each in paragraph["qas"]
    ]


def mixed_texts():
    """Reviews with an English caption in the middle of each."""
    pairs = zip(reviews(), captions(), strict=False)
    return [
        f"{text[: len(text) // 2]} {english} {text[len(text) // 2 :]}" for text, english in pairs
    ]


def captions():
    with gzip.open(DATA / "expected/dallebart-corpus.jsonl.gz") as file:
        return [json.loads(line)["text"] for line in file]


class Job(list):
    """Steps that `race` times one by one."""

    def __call__(self):
        for step in self:
            step()


def _steps(job):
    return job if isinstance(job, Job) else [job]


def in_batches(function, items, size=1000):
    """A job that calls `function` on each batch, and drops the result as `datasets.map` would."""
    batches = [items[start : start + size] for start in range(0, len(items), size)]

    def step(some):
        for batch in some:
            function(batch)

    each = -(-len(batches) // 10)
    return Job(partial(step, batches[at : at + each]) for at in range(0, len(batches), each))


def first_passes(tokenizer, job_for, rounds=5):
    """A job that runs `job_for` on a copy of the tokenizer with empty caches in each round."""
    from extra_tokenizers.pinyin.lexicon import Lexicon
    from extra_tokenizers.pinyin.reader import Reader

    jobs = []
    for _ in range(rounds):
        new = copy.deepcopy(tokenizer)
        if hasattr(new, "transcribe"):  # Copies would share the reader, and so its cache.
            new._use_readings(Reader(Lexicon.shipped()), {}, "exact")
        jobs.append(_steps(job_for(new)))
    rounds = [iter(steps) for steps in zip(*jobs, strict=True)]
    return Job(lambda steps=steps: next(steps)() for steps in rounds)


def compare(title, jobs, count, unit, floor=None, rounds=5):
    """Print and return each job's speed over stock's."""
    print(title)
    times = race(jobs, rounds)
    speeds = {name: times["stock"] / seconds for name, seconds in times.items()}
    for name, seconds in times.items():
        report(name, seconds / count * 1e6, f"µs/{unit}")
    for name in [*speeds][1:]:
        report(f"{name} over stock", speeds[name], at_least=floor if name == "ours" else None)
    if "nanotoken" in speeds:
        report("ours over nanotoken", speeds["ours"] / speeds["nanotoken"])
    return speeds


def race(jobs, rounds=5):
    """Each job's seconds: its steps' best times, added up. Jobs take turns, and so share noise."""
    jobs = {name: _steps(job) for name, job in jobs.items()}
    best = {name: [math.inf] * len(steps) for name, steps in jobs.items()}
    for _, at in product(range(rounds), range(max(map(len, jobs.values())))):
        for name, steps in jobs.items():
            if at < len(steps):
                start = time.perf_counter()
                steps[at]()
                best[name][at] = min(best[name][at], time.perf_counter() - start)
    return {name: sum(seconds) for name, seconds in best.items()}


def memory(field="VmHWM"):
    """A figure of this process in MB, from Linux. VmHWM is the peak of the resident size."""
    status = Path("/proc/self/status").read_text()
    return int(status.split(f"{field}:")[1].split()[0]) / 1024


def measure(action):
    """The seconds that `action` takes, and the MB by which it raises the peak resident size."""
    Path("/proc/self/clear_refs").write_text("5")
    before, start = memory(), time.perf_counter()
    action()
    return time.perf_counter() - start, memory() - before


def in_new_process(*arguments):
    """Run this script again with arguments, and return the JSON that it prints last."""
    command = [sys.executable, sys.argv[0], *map(str, arguments)]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return json.loads(output.splitlines()[-1])


def draw(panels, path):
    """Draw `{title: {contender: speed over stock}}` as bars."""
    import matplotlib.pyplot as plt

    plt.rcParams.update({"svg.hashsalt": "speed", "svg.fonttype": "none"})
    colors = {"stock": "#999999", "ours": "#0072b2"}
    labels = {"stock": "BertTokenizer", "ours": "ours, with pinyin"}
    figure, grid = plt.subplots(len(panels), sharex=True, figsize=(7.5, 5), layout="constrained")
    for axes, (title, speeds) in zip(grid, panels.items(), strict=True):
        names = [labels.get(name, name) for name in speeds]
        color = [colors.get(name, "#e69f00") for name in speeds]
        axes.bar_label(axes.barh(names, speeds.values(), color=color), fmt="%.1f×", padding=3)
        axes.invert_yaxis()
        axes.set_title(title, loc="left", fontsize=10)
        axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel("Speed over the stock BertTokenizer, on one thread")
    figure.savefig(path, metadata={"Date": None})


def with_pypinyin(tokenizer, texts, heteronym=True):
    """What users do without us: pypinyin on each sentence, placed by the tokens' offsets.

    The `chinesebert` package asks for all readings and takes the first. `heteronym=False` gives
    the same result with less work.
    """
    from pypinyin import Style, pinyin

    from extra_tokenizers.pinyin.syllables import spell

    encoded = dict(tokenizer(texts, return_offsets_mapping=True))
    encoded["pinyin_ids"], rows = [], {}
    for text, offsets in zip(texts, encoded.pop("offset_mapping"), strict=True):
        readings = pinyin(text, Style.TONE3, heteronym, errors=lambda chars: [[""] for _ in chars])
        syllables = [readings[start][0] if end - start == 1 else "" for start, end in offsets]
        rows |= {syllable: spell(syllable) for syllable in set(syllables) - rows.keys()}
        encoded["pinyin_ids"].append([rows[syllable] for syllable in syllables])
    return encoded


def header(*libraries):
    cpu = Path("/proc/cpuinfo").read_text().split("model name")[1].split("\n")[0].strip("\t: ")
    names = ("transformers", "tokenizers", "numpy", *libraries)
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in names)
    print(f"{cpu}, THREADS={THREADS}, Python {platform.python_version()}, {versions}")


def report(label, value, unit="×", *, at_least=None, at_most=None):
    verdict = ""
    if at_least is not None:
        verdict = f"target ≥ {at_least}: {'met' if value >= at_least else 'MISSED'}"
    if at_most is not None:
        verdict = f"target ≤ {at_most}: {'met' if value <= at_most else 'MISSED'}"
    print(f"  {label:<62}{value:>9.2f} {unit:<10}{verdict}".rstrip(), flush=True)
