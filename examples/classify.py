"""Classify sentences or pairs, from tables separated by tabs, commas or semicolons.

The columns are `label`, `text_a` and, for pairs, `text_b`. ChnSentiCorp names them in a header.
XNLI has none: pass `--columns text_a text_b label`.
"""

import reading
import training
from datasets import Dataset
from transformers import AutoModelForSequenceClassification

from extra_tokenizers import DataCollatorWithExtraFields, encode_dataset


def accuracy(result):
    return {"accuracy": (result.predictions.argmax(-1) == result.label_ids).mean()}


def main():
    parser = training.make_parser(__doc__)
    parser.add_argument("--columns", nargs="+", help="the columns, if the files have no header")
    parser.add_argument(
        "--typos", type=float, metavar="RATE", help="train with new homophone typos in each epoch"
    )
    parser.add_argument(
        "--dev-typos", type=float, metavar="RATE", help="also score on dev texts with typos"
    )
    arguments = parser.parse_args()
    tables = {
        path: reading.read_table(path, ["label", "text_a"], ["text_b"], arguments.columns)
        for path in (arguments.train_file, arguments.dev_file)
    }
    labels = reading.label_names(tables)
    train, dev = tables[arguments.train_file], tables[arguments.dev_file]
    if train.keys() != dev.keys():
        parser.error("only one of the two files has the column text_b.")
    texts = [name for name in ("text_a", "text_b") if name in train]
    tokenizer = training.load_tokenizer(arguments)
    limits = {"truncation": True, "max_length": arguments.max_length}

    def dataset(table):
        numbers = [labels.index(label) for label in table["label"]]
        return Dataset.from_dict({name: table[name] for name in texts} | {"labels": numbers})

    def encode(table):
        return encode_dataset(
            dataset(table), tokenizer, *texts, packed=True, remove_columns=texts, **limits
        )

    def mistype(rows, **options):
        return {name: tokenizer.add_typos(rows[name], **options) for name in texts}

    def encode_with_typos(rows):
        noisy = mistype(rows, rate=arguments.typos).values()
        return {**tokenizer(*noisy, **limits), "labels": rows["labels"]}

    data = {
        "train": dataset(train).with_transform(encode_with_typos)
        if arguments.typos
        else encode(train),
        "dev": encode(dev),
    }
    if arguments.dev_typos:
        data["typos"] = encode(dev | mistype(dev, rate=arguments.dev_typos, seed=0))
    model = training.load_model(
        AutoModelForSequenceClassification, arguments, tokenizer, id2label=dict(enumerate(labels))
    )
    collator = DataCollatorWithExtraFields(tokenizer)
    # The transform needs the texts, which Trainer would drop.
    training.train(
        arguments, model, tokenizer, data, collator, accuracy, remove_unused_columns=False
    )


if __name__ == "__main__":
    main()
