"""Offsets, words and windows with pinyin, against stock BERT's, which gives none."""

import gc
from functools import partial

import common
from transformers import BertTokenizer

from extra_tokenizers import ChineseBertTokenizer

WINDOWS = {"truncation": "only_second", "max_length": 256, "stride": 64}


def offsets(tokenizer, texts):
    return tokenizer(texts, return_offsets_mapping=True)


def words(tokenizer, texts, **options):
    encoded = tokenizer(texts, **options)
    for row in range(len(texts)):
        encoded.word_ids(row)
    return encoded


def windows(tokenizer, rows):
    sides = ([row[name] for row in rows] for name in ("question", "context"))
    encoded = tokenizer(
        *sides, return_overflowing_tokens=True, return_offsets_mapping=True, **WINDOWS
    )
    for row in range(len(encoded["input_ids"])):
        encoded.sequence_ids(row)
    return encoded


def kept(call, tokenizer, items):
    """A result that outlives a few more allocations is walked once by the garbage collector."""
    encoded = call(tokenizer, items)
    gc.collect(0)
    return encoded


def main():
    common.header()
    tokenizers = {
        "stock": BertTokenizer.from_pretrained(common.CHINESEBERT),
        "ours": ChineseBertTokenizer.from_pretrained(common.CHINESEBERT),
    }
    texts = common.reviews()[:3000]
    chars, pre_split = [*map(list, texts)], partial(words, is_split_into_words=True)
    for title, call, items, floor in (
        ("Lists with offsets", offsets, texts, 3),
        ("The call, then word_ids(i) for every row", words, texts, None),
        ("Pre-split characters, then word_ids(i)", pre_split, chars, 4),
        ("CMRC windows with offsets, then sequence_ids(i)", windows, common.questions(), None),
    ):
        calls = {name: partial(call, each) for name, each in tokenizers.items()}
        calls["ours, result kept"] = partial(kept, call, tokenizers["ours"])
        jobs = {name: common.in_batches(each, items) for name, each in calls.items()}
        common.compare(title, jobs, len(items), "row", floor)


if __name__ == "__main__":
    main()
