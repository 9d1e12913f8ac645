"""Classify sentences or pairs, from tab-separated files.

The columns are `label`, `text_a` and, for pairs, `text_b`. ChnSentiCorp names them in a header.
XNLI has none: pass `--columns text_a text_b label`.
"""

import training
from transformers import AutoModelForSequenceClassification

from extra_tokenizers import DataCollatorWithExtraFields


def accuracy(result):
    return {"accuracy": (result.predictions.argmax(-1) == result.label_ids).mean()}


def main():
    parser = training.make_parser(__doc__)
    parser.add_argument("--columns", nargs="+", help="the columns, if the files have no header")
    arguments = parser.parse_args()
    tokenizer = training.load_tokenizer(arguments)
    data = training.load_tsv(arguments, arguments.columns)
    labels = sorted({str(label) for split in data.values() for label in split.unique("label")})

    def encode(rows):
        encoded = tokenizer(
            rows["text_a"], rows.get("text_b"), truncation=True, max_length=arguments.max_length
        )
        return {**encoded, "labels": [labels.index(str(label)) for label in rows["label"]]}

    data = data.map(encode, batched=True, remove_columns="label")
    model = training.load_model(
        AutoModelForSequenceClassification, arguments, tokenizer, id2label=dict(enumerate(labels))
    )
    training.train(
        arguments, model, tokenizer, data, DataCollatorWithExtraFields(tokenizer), accuracy
    )


if __name__ == "__main__":
    main()
