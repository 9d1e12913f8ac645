"""The ordinary call with pinyin, against stock BERT's and nanotoken's, which give none.

python benchmarks/call.py [--chart docs/speed.svg] [--profile]
"""

import argparse
import copy
import cProfile
import json
import pstats
import random
import sys
from functools import partial
from pathlib import Path

import common
import datasets
import nanotoken
from transformers import BertTokenizer, DataCollatorWithPadding

from extra_tokenizers import ChineseBertTokenizer, DataCollatorWithExtraFields, encode_dataset

CUT = {"truncation": True, "max_length": 512}
PADDED = {**CUT, "padding": True, "return_tensors": "pt"}
LONG = {
    "the call": lambda tokenizer, text: tokenizer(text, truncation=True),
    "encode_columns": lambda tokenizer, text: tokenizer.encode_columns([text], truncation=True),
}


def compare(title, jobs, count, unit, floor=None, rounds=5):
    """Print and return each job's speed over stock's."""
    print(title)
    times = common.race(jobs, rounds)
    speeds = {name: times["stock"] / seconds for name, seconds in times.items()}
    for name, seconds in times.items():
        common.report(name, seconds / count * 1e6, f"µs/{unit}")
    for name in [*speeds][1:]:
        target = floor if name == "ours" else None
        common.report(f"{name} over stock", speeds[name], at_least=target)
    if "nanotoken" in speeds:
        common.report("ours over nanotoken", speeds["ours"] / speeds["nanotoken"])
    return speeds


def epoch(dataset, collator, by_sampler):
    """`Trainer` draws the rows in a random order. `Dataset.shuffle` adds a look-up for each."""
    order = [*range(len(dataset))]
    if by_sampler:
        random.Random(0).shuffle(order)
    else:
        dataset = dataset.shuffle(seed=0)
    return common.in_batches(lambda indices: collator(dataset.__getitems__(indices)), order, 32)


def one_long_text(name):
    tokenizer = ChineseBertTokenizer.from_pretrained(common.CHINESEBERT)
    text = ("".join(common.reviews()) * 5)[:5_000_000]
    return common.measure(lambda: LONG[name](tokenizer, text))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--chart", type=Path, help="draw the speeds into this file")
    parser.add_argument("--profile", action="store_true", help="show where the time goes")
    arguments = parser.parse_args()
    common.header("datasets", "torch", "nanotoken")
    datasets.disable_progress_bars()
    ours = ChineseBertTokenizer.from_pretrained(common.CHINESEBERT)
    stock = BertTokenizer.from_pretrained(common.CHINESEBERT)
    peer = nanotoken.Tokenizer(stock).as_hf()
    tokenizers = {"stock": stock, "nanotoken": peer, "ours": ours}
    texts, panels = common.reviews(), {}
    assert peer(texts[:32], **PADDED)["input_ids"].equal(ours(texts[:32], **PADDED)["input_ids"])

    title = "Padded tensors, batches of 32"
    jobs = {n: common.in_batches(partial(t, **PADDED), texts, 32) for n, t in tokenizers.items()}
    unused = iter([copy.deepcopy(ours) for _ in range(5)])
    jobs["ours, first pass"] = lambda: common.in_batches(
        partial(next(unused), **PADDED), texts, 32
    )()
    panels[title] = compare(title, jobs, len(texts) / 32, "batch", 8)
    del panels[title]["ours, first pass"]

    title = "Lists, batches of 1,000"
    jobs = {name: common.in_batches(each, texts) for name, each in tokenizers.items()}
    panels[title] = compare(title, jobs, len(texts), "text", 3.5)

    title = "One sentence of 20 characters"
    sentences = [text[:20] for text in texts if len(text) >= 20][:5000]
    jobs = {name: lambda each=each: all(map(each, sentences)) for name, each in tokenizers.items()}
    panels[title] = compare(title, jobs, len(sentences), "text", 1.25)

    title = "datasets.map, batched"
    dataset = datasets.Dataset.from_dict({"text": texts, "label": [1] * len(texts)})

    def mapped(tokenizer, **options):
        return dataset.map(
            lambda rows: tokenizer(rows["text"], **options), batched=True, remove_columns="text"
        )

    jobs = {name: partial(mapped, tokenizers[name]) for name in ("stock", "ours")}
    panels[title] = compare(title, jobs, len(texts), "text", 1, rounds=3)

    collator, encode = DataCollatorWithExtraFields(ours), partial(encode_dataset, dataset, ours)
    stored = {
        "stock": (mapped(stock, **CUT), DataCollatorWithPadding(stock)),
        "ours": (encode(packed=True, remove_columns="text", **CUT), collator),
        "ours, not packed": (encode(remove_columns="text", **CUT), collator),
    }
    for way, by_sampler in (("a sampler", True), ("Dataset.shuffle", False)):
        jobs = {name: epoch(*each, by_sampler) for name, each in stored.items()}
        title = f"An epoch shuffled by {way}: fetch 32 rows, collate"
        compare(title, jobs, len(texts) / 32, "batch", 5)

    calls = {n: partial(tokenizers[n], return_offsets_mapping=True) for n in ("stock", "ours")}
    jobs = {name: common.in_batches(call, texts[:3000]) for name, call in calls.items()}
    compare("The fallback: lists with offsets, batches of 1,000", jobs, 3000, "text", rounds=3)

    print("One text of 5 M characters with truncation=True, in new processes")
    for name in LONG:
        seconds, memory = common.in_new_process("--long", name)
        common.report(name, seconds, "s")
        common.report(f"{name}, peak memory added", memory, "MB", at_most=500)

    if arguments.chart:
        common.draw(panels, arguments.chart)
    if arguments.profile:
        with cProfile.Profile() as profile:
            common.in_batches(partial(ours, **PADDED), texts, 32)()
        pstats.Stats(profile).sort_stats("cumulative").print_stats(25)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--long"]:
        print(json.dumps(one_long_text(sys.argv[2])))
    else:
        main()
