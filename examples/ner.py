"""Tag named entities, from files in CoNLL's layout such as Weibo NER's.

Each line has a character or a word, then its BIO or BIOES tag. A blank line ends a sentence.
"""

import sys

import numpy as np
import reading
import training
from datasets import Dataset, DatasetDict
from transformers import AutoModelForTokenClassification

from extra_tokenizers import DataCollatorWithExtraFields, decode_entities, encode_entities


def read(path):
    table = reading.read_tagged(path)
    return Dataset.from_dict({"text": [*map("".join, table["chars"])], "entities": table["tags"]})


def main():
    parser = training.make_parser(__doc__, max_length=256)
    parser.add_argument("sentences", nargs="*", help="to tag once the model is trained")
    arguments = parser.parse_intermixed_args()
    tokenizer = training.load_tokenizer(arguments)
    data = DatasetDict(train=read(arguments.train_file), dev=read(arguments.dev_file))
    tags = {tag for split in data.values() for row in split["entities"] for tag in row} - {"O"}
    labels = ["O", *sorted({f"{place}{tag[1:]}" for tag in tags for place in "BI"})]
    windows = encode_entities(data, tokenizer, labels, max_length=arguments.max_length, packed=True)

    def entities(logits):
        found = enumerate(decode_entities(data["dev"], windows["dev"], logits, labels))
        return {(row, e["start"], e["end"], e["label"]) for row, each in found for e in each}

    def f1(result):
        guessed = entities(result.predictions)
        true = entities(np.eye(len(labels))[result.label_ids.clip(0)])
        return {"f1": 2 * len(guessed & true) / max(len(guessed) + len(true), 1)}

    model = training.load_model(
        AutoModelForTokenClassification, arguments, tokenizer, id2label=dict(enumerate(labels))
    )
    collator = DataCollatorWithExtraFields(tokenizer)
    trainer = training.train(arguments, model, tokenizer, windows, collator, f1)
    if rows := [{"text": sentence} for sentence in arguments.sentences]:
        new = encode_entities(
            rows, tokenizer, labels, entities=None, max_length=arguments.max_length
        )
        found = decode_entities(rows, new, training.predict(trainer, new), labels)
        for sentence, each in zip(arguments.sentences, found, strict=True):
            print(sentence, "->", each)


if __name__ == "__main__":
    sys.stdout.reconfigure(errors="backslashreplace")  # For a terminal without Chinese.
    main()
