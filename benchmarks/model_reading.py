"""What reading pinyin from ids costs a base model, and how often that differs from the call."""

import tempfile
from functools import partial

import common
import torch

from extra_tokenizers import ChineseBertConfig, ChineseBertModel, ChineseBertTokenizer


def report_differences(model, tokenizer):
    differing = total = 0
    texts = sorted(common.reviews() + common.short_texts() + common.long_texts(), key=len)
    for start in range(0, len(texts), 256):
        batch = tokenizer(
            texts[start : start + 256], padding=True, truncation=True, return_tensors="pt"
        )
        read = model.embeddings.reader(batch["input_ids"], batch["attention_mask"])
        differing += int((read != batch["pinyin_ids"]).any(-1).sum())
        total += int(batch["attention_mask"].sum())
    common.report(f"Tokens that differ from the call's, of {total:,}", differing, "")


def report_forward(model, tokenizer):
    for rows, length in ((1, 22), (8, 128)):
        batch = tokenizer(
            common.long_texts()[:rows], truncation=True, max_length=length, return_tensors="pt"
        )
        jobs = {
            "forward": partial(model, **batch),
            "reading": partial(
                model.embeddings.reader, batch["input_ids"], batch["attention_mask"]
            ),
        }
        times = common.race(jobs, rounds=10)
        share = 100 * times["reading"] / times["forward"]
        common.report(f"{rows}×{length}: reading, over the forward pass", share, "%", at_most=5)


def report_loading(model, tokenizer):
    with tempfile.TemporaryDirectory() as bare, tempfile.TemporaryDirectory() as whole:
        model.save_pretrained(bare)
        model.set_tokenizer(tokenizer)
        model.save_pretrained(whole)
        tokenizer.save_pretrained(whole)
        load = ChineseBertModel.from_pretrained
        times = common.race({"bare": partial(load, bare), "whole": partial(load, whole)})
    common.report("Longer to load", times["whole"] - times["bare"], "s", at_most=0.2)


def main():
    common.header("torch")
    torch.set_num_threads(common.THREADS)
    tokenizer = ChineseBertTokenizer.from_pretrained(common.CHINESEBERT)
    model = ChineseBertModel(ChineseBertConfig()).eval()
    report_loading(model, tokenizer)
    with torch.inference_mode():
        report_forward(model, tokenizer)
        report_differences(model, tokenizer)


if __name__ == "__main__":
    main()
