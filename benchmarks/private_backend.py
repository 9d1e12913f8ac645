"""What a private backend adds to a stock tokenizer's call on one short text.

python benchmarks/private_backend.py
"""

from functools import partial

import common
from transformers import AutoTokenizer

from extra_tokenizers.runtime.private_backend import with_private_backend

CASES = [
    ("google-bert/bert-base-chinese", 0),
    ("google-bert/bert-base-chinese", 3000),
    ("FacebookAI/xlm-roberta-base", 0),
]


def call_privately(tokenizer, texts):
    with with_private_backend(tokenizer) as private:
        private(texts)


def main():
    common.header()
    texts = common.short_texts()[:200]
    for name, added_count in CASES:
        tokenizer = AutoTokenizer.from_pretrained(name)
        tokenizer.add_tokens([chr(0x4E00 + index) + "词" for index in range(added_count)])
        calls = {"stock": tokenizer, "private": partial(call_privately, tokenizer)}
        jobs = {label: common.in_batches(call, texts, 1) for label, call in calls.items()}
        common.compare(f"{name}, {added_count} added tokens", jobs, len(texts), "call")


if __name__ == "__main__":
    main()
