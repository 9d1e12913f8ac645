"""Padded NumPy for short texts and small batches, where each call's fixed cost counts.

python benchmarks/short.py [--profile]
"""

import cProfile
import pstats
import sys
from functools import partial

import common
import nanotoken
from transformers import BertTokenizer

from extra_tokenizers import ChineseBertTokenizer


def job(tokenizer, texts, size):
    call = partial(tokenizer, padding=True, truncation=True, return_tensors="np")
    return common.in_batches(call, texts, size)


def texts_of(length, count):
    """The reviews end to end, cut into texts of one length, so that none is seen twice a round."""
    whole = "".join(common.reviews())
    return [whole[at * length : (at + 1) * length] for at in range(count)]


def main():
    common.header("nanotoken")
    ours = ChineseBertTokenizer.from_pretrained(common.CHINESEBERT)
    stock = BertTokenizer.from_pretrained(common.CHINESEBERT)
    tokenizers = {"stock": stock, "nanotoken": nanotoken.Tokenizer(stock).as_hf(), "ours": ours}
    cases = [(size, 25, floor) for size, floor in ((1, 1), (2, 0.85), (4, 1), (32, 5))]
    for size, length, floor in (*cases, *((32, length, None) for length in (15, 32, 107, 482))):
        batches = min(500, 400_000 // (size * length))
        texts = texts_of(length, size * batches)
        jobs = {name: job(each, texts, size) for name, each in tokenizers.items()}
        if size == 32:
            jobs["ours, first pass"] = common.first_passes(ours, partial(job, texts=texts, size=32))
        common.compare(f"{size} texts of {length} characters", jobs, batches, "batch", floor)
    if "--profile" in sys.argv:
        with cProfile.Profile() as profile:
            job(ours, texts_of(32, 16_000), 32)()
        pstats.Stats(profile).sort_stats("cumulative").print_stats(30)


if __name__ == "__main__":
    main()
