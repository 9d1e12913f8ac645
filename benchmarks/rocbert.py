"""`examples/rocbert.py` beside transformers' slow tokenizer. It downloads BERT's vocabulary.

RoCBert's two tables are made up here. Their values do not affect the speed.
"""

import json
import runpy
import shutil
import tempfile
from functools import partial
from pathlib import Path

import common
from huggingface_hub import hf_hub_download
from transformers import RoCBertTokenizer

EXAMPLE = runpy.run_path(str(Path(__file__).parents[1] / "examples/rocbert.py"))


def write_checkpoint(folder):
    vocab = hf_hub_download("google-bert/bert-base-chinese", "vocab.txt")
    shutil.copyfile(vocab, folder / "vocab.txt")
    tokens = Path(vocab).read_bytes().decode().split("\n")[:-1]
    for step, name in enumerate(EXAMPLE["TABLES"].values(), 7):
        table = {token: index * step % 24_000 for index, token in enumerate(tokens)}
        (folder / name).write_text(json.dumps(table))


def main():
    common.header()
    with tempfile.TemporaryDirectory() as folder:
        write_checkpoint(Path(folder))
        slow = RoCBertTokenizer.from_pretrained(folder)
        fast = EXAMPLE["RoCBertTokenizerFast"].from_pretrained(folder)
    reviews, short = common.reviews()[:3000], common.short_texts()[:3200]
    for title, texts, size, floor in (
        ("Reviews, 1,000 a call", reviews, 1000, 15),
        ("Short texts, 32 a call", short, 32, None),
        ("Short texts, one a call", short, 1, None),
    ):
        calls = {"stock": partial(slow, return_token_type_ids=True), "ours": fast}
        assert dict(calls["stock"](texts)) == dict(fast(texts))
        jobs = {name: common.in_batches(call, texts, size) for name, call in calls.items()}
        common.compare(title, jobs, len(texts), "text", floor, rounds=3)


if __name__ == "__main__":
    main()
