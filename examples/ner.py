"""Tag named entities, from files in CoNLL's layout such as Weibo NER's.

Each line has a character or a word, then its BIO or BIOES tag. A blank line ends a sentence.
The epoch with the best F1 on the dev file is kept.
"""

import sys

import reading
import training
from transformers import AutoModelForTokenClassification

from extra_tokenizers import (
    DataCollatorWithExtraFields,
    encode_entities,
    entity_labels,
    entity_metrics,
    predict_entities,
)


def read(path):
    """The sentences, shortest first, so that evaluating them needs little padding."""
    table = reading.read_tagged(path)
    pairs = zip(table["chars"], table["tags"], strict=True)
    rows = [{"text": "".join(chars), "entities": tags} for chars, tags in pairs]
    return sorted(rows, key=lambda row: len(row["text"]))


def main():
    parser = training.make_parser(__doc__, max_length=256)
    parser.add_argument("sentences", nargs="*", help="to tag once the model is trained")
    parser.add_argument("--test-file", help="to score once the model is trained")
    arguments = parser.parse_intermixed_args()
    data = {"train": read(arguments.train_file), "dev": read(arguments.dev_file)}
    if arguments.test_file:
        data["test"] = read(arguments.test_file)

    tokenizer = training.load_tokenizer(arguments)
    labels = entity_labels(data)
    windows = encode_entities(data, tokenizer, labels, max_length=arguments.max_length, packed=True)
    model = training.load_model(
        AutoModelForTokenClassification, arguments, tokenizer, id2label=dict(enumerate(labels))
    )
    training.train(
        arguments,
        model,
        tokenizer,
        windows,
        DataCollatorWithExtraFields(tokenizer),
        entity_metrics(data, windows, labels),
        eval_strategy="epoch",
        save_strategy="epoch",
        load_best_model_at_end=True,
        metric_for_best_model="f1",
        train_sampling_strategy="group_by_length",
    )
    for sentence in arguments.sentences:
        found = predict_entities(sentence, model, tokenizer, max_length=arguments.max_length)
        print(sentence, "->", found)


if __name__ == "__main__":
    sys.stdout.reconfigure(errors="backslashreplace")  # For a terminal without Chinese.
    main()
