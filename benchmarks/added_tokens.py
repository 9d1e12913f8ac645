"""Small calls, and the call after `add_tokens`, against stock BERT's with the same tokens.

The added tokens are three-character words drawn from the reviews, so they do occur.
"""

import random
import re
from functools import partial

import common
from transformers import BertTokenizer

from extra_tokenizers import ChineseBertTokenizer

# The least speed over stock, by the number of added tokens and the row's title.
FLOORS = {
    (0, "lists in batches of 1,000"): 3.5,
    (0, "one sentence of 20 characters"): 1.2,
    (0, "one sentence, then word_ids()"): 0.9,
    (0, "convert_ids_to_tokens of one sentence"): 0.9,
    (100, "lists in batches of 1,000"): 2.5,
    (100, "one sentence of 20 characters"): 0.9,
    (100, "one sentence that holds one"): 0.9,
    (20_000, "lists in batches of 1,000"): 0.8,
    (20_000, "lists in batches of 32"): 0.8,
    (20_000, "one sentence of 20 characters"): 0.7,
    (20_000, "one sentence that holds one"): 0.7,
    (20_000, "tokenize of one that holds one"): 0.45,
}
SMALL_CALLS = {
    "one sentence, then word_ids()": lambda tokenizer, text: tokenizer(text).word_ids(),
    "one sentence, then char_to_token": lambda tokenizer, text: tokenizer(text).char_to_token(3),
    "one pre-split sentence": lambda tokenizer, text: tokenizer([*text], is_split_into_words=True),
}


def main():
    common.header()
    texts = common.reviews()[:3000]
    sentences = [text[:20] for text in texts if len(text) >= 20][:2000]
    # Drawn by occurrence, so that common words are likelier.
    words = [word for text in texts for word in re.findall("[一-鿿]{3}", text)]
    random.Random(0).shuffle(words)
    for count in (0, 100, 20_000):
        added = [*dict.fromkeys(words)][:count]
        tokenizers = {
            "stock": BertTokenizer.from_pretrained(common.CHINESEBERT),
            "ours": ChineseBertTokenizer.from_pretrained(common.CHINESEBERT),
        }
        for tokenizer in tokenizers.values():
            tokenizer.add_tokens(added)
        # Stock gives added tokens other ids, since it miscounts this vocabulary's blank line.
        stock, ours = (each(texts, return_offsets_mapping=True) for each in tokenizers.values())
        assert stock["offset_mapping"] == ours["offset_mapping"]
        compare = partial(race, tokenizers, count)
        for size in (1000, 32):
            compare(f"lists in batches of {size:,}", texts, call, size)
        compare("one sentence of 20 characters", sentences, one_by_one(call))
        if added:
            holding = [
                text[:8] + added[at % count] + text[11:] for at, text in enumerate(sentences)
            ]
            compare("one sentence that holds one", holding, one_by_one(call))
            tokenize = one_by_one(lambda tokenizer, text: tokenizer.tokenize(text))
            compare("tokenize of one that holds one", holding, tokenize)
            continue
        for title, small_call in SMALL_CALLS.items():
            compare(title, sentences, one_by_one(small_call))
        rows = tokenizers["ours"](sentences)["input_ids"]
        convert = one_by_one(lambda tokenizer, ids: tokenizer.convert_ids_to_tokens(ids))
        compare("convert_ids_to_tokens of one sentence", rows, convert)


def call(tokenizer, texts):
    return tokenizer(texts)


def one_by_one(function):
    def work(tokenizer, items):
        for item in items:
            function(tokenizer, item)

    return work


def race(tokenizers, count, title, items, work, size=200):
    jobs = {
        name: common.in_batches(partial(work, each), items, size)
        for name, each in tokenizers.items()
    }
    floor = FLOORS.get((count, title))
    common.compare(f"{count:,} added tokens, {title}", jobs, len(items), "text", floor, rounds=5)


if __name__ == "__main__":
    main()
