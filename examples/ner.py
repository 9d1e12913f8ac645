"""Tag named entities, from files in CoNLL's layout such as Weibo NER's.

Each line has a character or a word, then its BIO or BIOES tag. A blank line ends a sentence.
"""

import reading
import training
from datasets import Dataset, DatasetDict
from transformers import AutoModelForTokenClassification

from extra_tokenizers import DataCollatorWithExtraFields


def entities(tags):
    """The set of (start, end, type) that BIO tags mark."""
    found = []
    for index, tag in enumerate(tags):
        if tag.startswith("I-") and found and found[-1][1:] == (index, tag[2:]):
            found[-1] = (found[-1][0], index + 1, tag[2:])
        elif tag != "O":
            found.append((index, index + 1, tag[2:]))
    return set(found)


def main():
    arguments = training.make_parser(__doc__, max_length=256).parse_args()
    tokenizer = training.load_tokenizer(arguments)
    data = DatasetDict(
        train=Dataset.from_dict(reading.read_tagged(arguments.train_file)),
        dev=Dataset.from_dict(reading.read_tagged(arguments.dev_file)),
    )
    names = sorted({tag for split in data.values() for tags in split["tags"] for tag in tags})

    def encode(rows):
        # The characters are read as one sentence, so each gets its pinyin in context.
        encoded = tokenizer(
            rows["chars"],
            is_split_into_words=True,
            truncation=True,
            max_length=arguments.max_length,
        )
        encoded["labels"] = []
        for row, tags in enumerate(rows["tags"]):
            words = encoded.word_ids(row)
            firsts = zip(words, [None, *words], strict=False)
            encoded["labels"].append(
                [
                    -100 if word in (None, before) else names.index(tags[word])
                    for word, before in firsts
                ]
            )
        return encoded

    def f1(result):
        right = total = 0
        for guesses, labels in zip(result.predictions.argmax(-1), result.label_ids, strict=True):
            guessed, true = (
                entities([names[i] for i in ids[labels >= 0]]) for ids in (guesses, labels)
            )
            right, total = right + len(guessed & true), total + len(guessed) + len(true)
        return {"f1": 2 * right / max(total, 1)}

    model = training.load_model(
        AutoModelForTokenClassification, arguments, tokenizer, id2label=dict(enumerate(names))
    )
    collator = DataCollatorWithExtraFields(tokenizer, per_token={"labels": True})
    training.train(arguments, model, tokenizer, data.map(encode, batched=True), collator, f1)


if __name__ == "__main__":
    main()
