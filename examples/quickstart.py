"""Load through AutoTokenizer, map a dataset, collate, and print each token beside its pinyin."""

import argparse
import sys

from datasets import Dataset
from transformers import AutoTokenizer

from extra_tokenizers import ChineseBertConfig, DataCollatorWithExtraFields

DEFAULT = "google-bert/bert-base-chinese"
REVIEWS = {"text": ["我喜欢猫", "这家银行在重庆", "这首音乐很好听，OK！"], "label": [1, 0, 1]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", nargs="?", default=DEFAULT, help=f"default: {DEFAULT}")
    checkpoint = parser.parse_args().checkpoint
    options = {}
    if checkpoint == DEFAULT:  # A plain BERT, which the Auto classes would rightly load as BERT.
        options = {"config": ChineseBertConfig(), "do_lower_case": True}
        print(f"Using {DEFAULT}, lower-cased: its vocabulary is the start of ChineseBERT's.")
        print("For the real one, pass ShannonAI/ChineseBERT-base.\n")

    tokenizer = AutoTokenizer.from_pretrained(checkpoint, **options)
    dataset = Dataset.from_dict(REVIEWS).map(lambda rows: tokenizer(rows["text"]), batched=True)
    collator = DataCollatorWithExtraFields(tokenizer, return_tensors="np")
    batch = collator(list(dataset))

    for name in ("input_ids", "pinyin_ids", "labels"):
        print(name, batch[name].shape, batch[name].dtype)
    for text, ids, pinyin_ids in zip(
        batch["text"], batch["input_ids"], batch["pinyin_ids"], strict=True
    ):
        pairs = zip(
            tokenizer.convert_ids_to_tokens(ids), tokenizer.decode_pinyin(pinyin_ids), strict=True
        )
        print(f"\n{text}")
        print(" ", " ".join(f"{token}/{pinyin or '_'}" for token, pinyin in pairs))


if __name__ == "__main__":
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")  # For a terminal without Chinese.
    main()
