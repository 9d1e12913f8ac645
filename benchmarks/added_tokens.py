"""The call after `add_tokens`, against stock BERT's with the same tokens.

They are three-character words drawn from the reviews, so they do occur.
"""

import random
import re
from functools import partial

import common
from transformers import BertTokenizer

from extra_tokenizers import ChineseBertTokenizer

FLOORS = {0: (3.5, None, 1.5), 100: (2.5, None, 1), 20_000: (0.8, None, 0.5)}


def main():
    common.header()
    texts = common.reviews()[:3000]
    sentences = [text[:20] for text in texts if len(text) >= 20][:2000]
    # Drawn by occurrence, so that common words are likelier.
    words = [word for text in texts for word in re.findall("[一-鿿]{3}", text)]
    random.Random(0).shuffle(words)
    for count, floors in FLOORS.items():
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
        for size, floor in zip((1000, 32), floors, strict=False):
            compare(f"lists in batches of {size:,}", texts, floor, lambda t, some: t(some), size)
        compare("one sentence of 20 characters", sentences, floors[-1], call_each)
        if added:
            holding = [
                text[:8] + added[at % count] + text[11:] for at, text in enumerate(sentences)
            ]
            compare("one sentence that holds one", holding, None, call_each)
            compare(
                "tokenize of one that holds one",
                holding,
                0.3 if count > 100 else None,
                tokenize_each,
            )


def call_each(tokenizer, texts):
    return all(map(tokenizer, texts))


def tokenize_each(tokenizer, texts):
    return all(map(tokenizer.tokenize, texts))


def race(tokenizers, count, title, texts, floor, work, size=200):
    jobs = {
        name: common.in_batches(partial(work, each), texts, size)
        for name, each in tokenizers.items()
    }
    common.compare(f"{count:,} added tokens, {title}", jobs, len(texts), "text", floor, rounds=3)


if __name__ == "__main__":
    main()
