"""Our padding collator against its parent, on batches of 32 reviews."""

import common
from transformers import BertTokenizer, DataCollatorWithPadding

from extra_tokenizers import ChineseBertTokenizer, DataCollatorWithExtraFields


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


if __name__ == "__main__":
    main()
