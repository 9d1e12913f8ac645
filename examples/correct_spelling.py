"""Correct spelling, from pairs of a wrong and a right sentence such as SIGHAN's.

A header is optional, and calls them `source` and `target`.
The model sees a sentence with its pinyin, and predicts the right token at every position.
"""

import sys

import reading
import torch
import training
from datasets import Dataset, DatasetDict
from transformers import AutoModelForMaskedLM

from extra_tokenizers import DataCollatorWithExtraFields


def encode(pairs, tokenizer, max_length):
    """The sources' tokens, labelled with the targets'."""
    sources, targets = (
        tokenizer.encode_columns(texts, truncation=True, max_length=max_length, packed=True)
        for texts in zip(*pairs, strict=True)
    )
    ids = zip(sources["input_ids"].to_pylist(), targets["input_ids"].to_pylist(), strict=True)
    # A correction among letters or digits can change the number of tokens. Those are skipped.
    labels = [right if len(right) == len(given) else given for given, right in ids]
    return Dataset(sources).add_column("labels", labels)


def score(pairs, corrections):
    """By sentence: a correction is right if it gives the whole target."""
    changed = right = 0
    for (source, target), correction in zip(pairs, corrections, strict=True):
        changed += correction != source
        right += source != correction == target
    wrong = sum(source != target for source, target in pairs)
    return {
        "precision": right / max(changed, 1),
        "recall": right / max(wrong, 1),
        "f1": 2 * right / max(changed + wrong, 1),
    }


def main():
    parser = training.make_parser(__doc__, max_length=512)
    parser.set_defaults(epochs=1, batch_size=16)
    parser.add_argument("sentences", nargs="*", help="to correct once the model is trained")
    parser.add_argument("--plain-text", help="more training text, one right sentence on each line")
    parser.add_argument("--typos", type=float, default=0.05, help="the rate for --plain-text")
    parser.add_argument("--no-pinyin", action="store_true", help="zero the pinyin, to compare")
    arguments = parser.parse_intermixed_args()
    train, dev = map(reading.read_pairs, (arguments.train_file, arguments.dev_file))
    dev.sort(key=lambda pair: len(pair[0]))  # Less padding.
    tokenizer = training.load_tokenizer(arguments)
    if arguments.plain_text:
        texts = reading.read_texts(arguments.plain_text)
        noisy = tokenizer.add_typos(texts, rate=arguments.typos, seed=arguments.seed)
        train += zip(noisy, texts, strict=True)
    data = DatasetDict(
        train=encode(train, tokenizer, arguments.max_length),
        dev=encode(dev, tokenizer, arguments.max_length),
    )
    pad = DataCollatorWithExtraFields(tokenizer, per_token={"labels": True})

    def ablate(batch):
        if arguments.no_pinyin:
            batch["pinyin_ids"].zero_()
        return batch

    model = training.load_model(AutoModelForMaskedLM, arguments, tokenizer)

    @torch.no_grad()
    def correct(texts):
        for start in range(0, len(texts), arguments.batch_size):
            some = texts[start : start + arguments.batch_size]
            batch = tokenizer(
                some,
                truncation=True,
                max_length=arguments.max_length,
                padding=True,
                return_tensors="pt",
            )
            predicted = model.eval()(**ablate(batch.to(model.device))).logits.argmax(-1)
            yield from tokenizer.rewrite(some, predicted, encoding=batch)

    training.train(
        arguments,
        model,
        tokenizer,
        data,
        lambda rows: ablate(pad(rows)),
        score=lambda: score(dev, correct([source for source, _ in dev])),
        train_sampling_strategy="group_by_length",
    )
    for sentence, corrected in zip(arguments.sentences, correct(arguments.sentences), strict=True):
        print(sentence, "->", corrected)


if __name__ == "__main__":
    sys.stdout.reconfigure(errors="backslashreplace")  # For a terminal without Chinese.
    main()
