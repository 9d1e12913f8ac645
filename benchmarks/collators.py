"""Our padding collator against its parent, on batches of 32 reviews."""

from functools import partial

import common
import numpy as np
from transformers import BertTokenizer, DataCollatorWithPadding

from extra_tokenizers import ChineseBertTokenizer, DataCollatorWithExtraFields, Field


def grids():
    """Rows of up to 128 tokens with a label for each pair. The parent cannot pad them."""
    print("A 128×128 grid, against filling a NumPy array by hand")
    tokenizer = BertTokenizer.from_pretrained(common.CHINESEBERT)
    fields = {"grid": Field("input_ids", "input_ids", fill=-100)}
    collator = DataCollatorWithExtraFields(tokenizer, fields=fields)

    def by_hand(rows):
        padded = np.full((len(rows), 128, 128), -100)
        for grid, row in zip(padded, rows, strict=True):
            grid[: len(row["grid"]), : len(row["grid"])] = row["grid"]

    arrays = [{"input_ids": [5] * n, "grid": np.ones((n, n), np.int64)} for n in range(97, 129)]
    lists = [row | {"grid": row["grid"].tolist()} for row in arrays]
    for form, rows in (("arrays", arrays), ("lists", lists)):
        times = common.race({"ours": partial(collator, rows), "hand": partial(by_hand, rows)}, 20)
        common.report(f"from {form}", times["ours"] * 1e3, "ms/batch")
        common.report(f"from {form}, our time over that by hand", times["ours"] / times["hand"])


def main():
    common.header("torch")
    texts = common.reviews()[:3200]
    for title, kind, target in (
        ("Plain BERT fields", BertTokenizer, 8),
        (
            "With pinyin_ids, which the parent pads through our tokenizer",
            ChineseBertTokenizer,
            None,
        ),
    ):
        tokenizer = kind.from_pretrained(common.CHINESEBERT)
        rows = [{**tokenizer(text, truncation=True, max_length=512), "label": 1} for text in texts]
        collators = {
            "parent": DataCollatorWithPadding(tokenizer),
            "ours": DataCollatorWithExtraFields(tokenizer),
        }
        times = common.race(
            {name: common.in_batches(collator, rows, 32) for name, collator in collators.items()}
        )
        print(title)
        for name, seconds in times.items():
            common.report(name, seconds / (len(rows) / 32) * 1e3, "ms/batch")
        common.report(
            "our speed over the parent's", times["parent"] / times["ours"], at_least=target
        )
    grids()


if __name__ == "__main__":
    main()
