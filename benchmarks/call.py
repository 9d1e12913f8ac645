"""The ordinary call with pinyin, against stock BERT's and nanotoken's, which give none.

python benchmarks/call.py [--chart docs/speed.svg] [--profile]
"""

import argparse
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


def epoch(dataset, collator, by_sampler):
    """`Trainer` draws the rows in a random order. `Dataset.shuffle` adds a look-up for each."""
    order = [*range(len(dataset))]
    if by_sampler:
        random.Random(0).shuffle(order)
    else:
        dataset = dataset.shuffle(seed=0)
    return common.in_batches(lambda indices: collator(dataset.__getitems__(indices)), order, 32)


def one_long_text(name, odd):
    tokenizer = ChineseBertTokenizer.from_pretrained(common.CHINESEBERT)
    text = "".join(char for char in "".join(common.reviews()) if "一" <= char <= "鿿") * 6
    text = text[:2_500_000] + odd + text[: 2_500_000 - len(odd)]
    return common.measure(lambda: LONG[name](tokenizer, text))


def usual_calls(tokenizers, texts):
    """The speeds of the calls that everyone writes, by title."""
    ours, panels = tokenizers["ours"], {}

    def padded(tokenizer):
        return common.in_batches(partial(tokenizer, **PADDED), texts, 32)

    title = "Padded tensors, batches of 32"
    jobs = {name: padded(each) for name, each in tokenizers.items()}
    jobs["ours, first pass"] = common.first_passes(ours, padded)
    panels[title] = common.compare(title, jobs, len(texts) / 32, "batch", 8)
    del panels[title]["ours, first pass"]

    title = "Lists, batches of 1,000"
    jobs = {name: common.in_batches(each, texts) for name, each in tokenizers.items()}
    panels[title] = common.compare(title, jobs, len(texts), "text", 3.5)

    title = "One sentence of 20 characters"
    sentences = [text[:20] for text in texts if len(text) >= 20][:5000]
    jobs = {
        name: common.in_batches(lambda some, each=each: all(map(each, some)), sentences, 500)
        for name, each in tokenizers.items()
    }
    panels[title] = common.compare(title, jobs, len(sentences), "text", 1.2)

    title = "datasets.map, batched"
    # datasets checks every number of its first batch in Python, which would dominate a small one.
    dataset = as_dataset((texts * 5)[:20_000])
    jobs = {name: partial(mapped, dataset, tokenizers[name]) for name in ("stock", "ours")}
    panels[title] = common.compare(title, jobs, len(dataset), "text", rounds=2)
    return panels


def as_dataset(texts):
    return datasets.Dataset.from_dict({"text": texts, "label": [1] * len(texts)})


def mapped(dataset, tokenizer, **options):
    return dataset.map(
        lambda rows: tokenizer(rows["text"], **options), batched=True, remove_columns="text"
    )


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
    texts = common.reviews()
    assert peer(texts[:32], **PADDED)["input_ids"].equal(ours(texts[:32], **PADDED)["input_ids"])

    print("== Reviews")
    panels = usual_calls(tokenizers, texts)
    print("== Reviews with English in them")
    usual_calls(tokenizers, common.mixed_texts()[:4800])

    print("== Reviews")
    dataset = as_dataset(texts)
    collator, encode = DataCollatorWithExtraFields(ours), partial(encode_dataset, dataset, ours)
    stored = {
        "stock": (mapped(dataset, stock, **CUT), DataCollatorWithPadding(stock)),
        "ours": (encode(packed=True, remove_columns="text", **CUT), collator),
        "ours, not packed": (encode(remove_columns="text", **CUT), collator),
    }
    for way, by_sampler in (("a sampler", True), ("Dataset.shuffle", False)):
        jobs = {name: epoch(*each, by_sampler) for name, each in stored.items()}
        title = f"An epoch shuffled by {way}: fetch 32 rows, collate"
        common.compare(title, jobs, len(texts) / 32, "batch")

    rows = [*zip(texts, ours.transcribe(texts), strict=True)]

    def with_readings(batch):
        return ours([text for text, _ in batch], pinyin=[each for _, each in batch], **PADDED)

    jobs = {
        "stock": common.in_batches(partial(stock, **PADDED), texts, 32),
        "ours": common.in_batches(with_readings, rows, 32),
    }
    title = "Padded tensors, batches of 32, with pinyin= for every character"
    common.compare(title, jobs, len(texts) / 32, "batch", 1, rounds=3)

    print("One text of 5 M characters with truncation=True, in new processes")
    for name, odd in (("encode_columns", ""), *(("the call", odd) for odd in ("", "한", "[SEP]"))):
        seconds, memory = common.in_new_process("--long", name, odd)
        common.report(f"{name} {odd}", seconds, "s")
        common.report(f"{name} {odd}, peak memory added", memory, "MB", at_most=500)

    if arguments.chart:
        common.draw(panels, arguments.chart)
    if arguments.profile:
        with cProfile.Profile() as profile:
            common.in_batches(partial(ours, **PADDED), texts, 32)()
        pstats.Stats(profile).sort_stats("cumulative").print_stats(25)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--long"]:
        print(json.dumps(one_long_text(*sys.argv[2:])))
    else:
        main()
