"""What reading pinyin from ids costs a base model, and how often that differs from the call."""

import tempfile
from functools import partial

import common
import rjieba
import torch

from extra_tokenizers import ChineseBertConfig, ChineseBertModel, ChineseBertTokenizer

SPACINGS = {
    "raw text": str,
    "words with spaces between them": lambda text: " ".join(rjieba.cut(text)),
    "a space after each character": " ".join,
}


def reader_of(tokenizer):
    sizes = {"hidden_size": 4, "num_hidden_layers": 1, "num_attention_heads": 1}
    model = ChineseBertModel(ChineseBertConfig(vocab_size=len(tokenizer), **sizes))
    model.set_tokenizer(tokenizer)
    return model.embeddings.reader


def report_differences(context, spacing):
    tokenizer = ChineseBertTokenizer.from_pretrained(common.CHINESEBERT, context=context)
    reader = reader_of(tokenizer)
    differing = total = 0
    texts = sorted(common.reviews() + common.short_texts() + common.long_texts(), key=len)
    for start in range(0, len(texts), 256):
        spaced = [*map(SPACINGS[spacing], texts[start : start + 256])]
        batch = tokenizer(spaced, padding=True, truncation=True, return_tensors="pt")
        read = reader(batch["input_ids"], batch["attention_mask"])
        differing += int((read != batch["pinyin_ids"]).any(-1).sum())
        total += int(batch["attention_mask"].sum())
    name = f"{context}, {spacing}: tokens in 10,000 that differ from the call's"
    common.report(name, 10_000 * differing / total, "")


def report_long_token():
    jobs = {}
    for added in ([], ["银行" * 20]):
        tokenizer = ChineseBertTokenizer.from_pretrained(common.CHINESEBERT)
        tokenizer.add_tokens(added)
        options = {"truncation": True, "max_length": 128, "return_tensors": "pt"}
        input_ids = tokenizer(common.long_texts()[:8], **options)["input_ids"]
        jobs["with" if added else "without"] = partial(reader_of(tokenizer), input_ids)
    times = common.race(jobs, rounds=10)
    ratio = times["with"] / times["without"]
    common.report("8×128: reading with an added token of 40 characters", ratio, "×", at_most=1.5)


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
        report_long_token()
        for context in ("exact", "loose"):
            for spacing in SPACINGS:
                report_differences(context, spacing)


if __name__ == "__main__":
    main()
