"""`encode_columns`, pinyin included, against the stock tokenizer and tokie, which give none.

python benchmarks/columns.py [--profile]
"""

import argparse
import cProfile
import pstats
import tempfile
from pathlib import Path

import common
import pyarrow as pa
import tokie
from transformers import BertTokenizer

from extra_tokenizers import ChineseBertTokenizer


def load_peer(stock):
    with tempfile.TemporaryDirectory() as folder:
        stock.backend_tokenizer.save(path := str(Path(folder, "tokenizer.json")))
        return tokie.Tokenizer.from_json(path)


def measure(texts, ours, stock, peer):
    """M characters a second, with the whole corpus as one batch."""
    column = pa.array(texts)
    jobs = {
        "encode_columns": lambda: ours.encode_columns(texts),
        "encode_columns, from Arrow": lambda: ours.encode_columns(column),
        "encode_columns, first call": common.first_passes(
            ours, lambda new: lambda: new.encode_columns(texts), 9
        ),
        "tokie, flat ids": lambda: peer.encode_batch_flat(texts),
        "tokie, lists of ids": lambda: [each.ids for each in peer.encode_batch(texts)],
        "stock BertTokenizer": common.in_batches(stock, texts),
    }

    chars = sum(map(len, texts))
    return {name: chars / seconds / 1e6 for name, seconds in common.race(jobs, 9).items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--profile", action="store_true", help="show where the time goes")
    arguments = parser.parse_args()
    common.header("pyarrow", "tokie")
    ours = ChineseBertTokenizer.from_pretrained(common.CHINESEBERT)
    stock = BertTokenizer.from_pretrained(common.CHINESEBERT)
    peer = load_peer(stock)
    corpora = {
        "XNLI": common.short_texts(),
        "ChnSentiCorp": common.reviews(),
        "CMRC": common.long_texts(),
    }
    for title, texts in corpora.items():
        print(
            f"{title}: {len(texts):,} texts of {sum(map(len, texts)) / len(texts):.0f} characters"
        )
        speed = measure(texts, ours, stock, peer)
        for name, value in speed.items():
            common.report(name, value, "M chars/s")
        best = max(speed["tokie, flat ids"], speed["tokie, lists of ids"])
        common.report(
            "over stock", speed["encode_columns"] / speed["stock BertTokenizer"], at_least=8
        )
        common.report("over tokie's quicker way", speed["encode_columns"] / best, at_least=1)
    if arguments.profile:
        with cProfile.Profile() as profile:
            for _ in range(10):
                ours.encode_columns(corpora["ChnSentiCorp"])
        pstats.Stats(profile).sort_stats("cumulative").print_stats("extra_tokenizers", 22)


if __name__ == "__main__":
    main()
