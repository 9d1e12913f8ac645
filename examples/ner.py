"""Tag named entities, from files in CoNLL's layout such as Weibo NER's.

Each line has a character or a word, then its BIO or BIOES tag. A blank line ends a sentence.
"""

import sys

import reading
import training
from transformers import AutoModelForTokenClassification

from extra_tokenizers import (
    DataCollatorWithExtraFields,
    encode_entities,
    predict_entities,
    score_entities,
)


def read(path):
    table = reading.read_tagged(path)
    pairs = zip(table["chars"], table["tags"], strict=True)
    return [{"text": "".join(chars), "entities": tags} for chars, tags in pairs]


def main():
    parser = training.make_parser(__doc__, max_length=256)
    parser.add_argument("sentences", nargs="*", help="to tag once the model is trained")
    arguments = parser.parse_intermixed_args()
    tokenizer = training.load_tokenizer(arguments)
    data = {"train": read(arguments.train_file), "dev": read(arguments.dev_file)}
    tags = {tag for rows in data.values() for row in rows for tag in row["entities"]} - {"O"}
    labels = ["O", *sorted({f"{place}{tag[1:]}" for tag in tags for place in "BI"})]
    windows = encode_entities(data, tokenizer, labels, max_length=arguments.max_length, packed=True)
    model = training.load_model(
        AutoModelForTokenClassification, arguments, tokenizer, id2label=dict(enumerate(labels))
    )

    def predict(rows):
        return predict_entities(rows, model, tokenizer, max_length=arguments.max_length)

    def score():
        return score_entities(data["dev"], predict(data["dev"]))

    collator = DataCollatorWithExtraFields(tokenizer)
    training.train(arguments, model, tokenizer, windows, collator, score=score)
    for sentence in arguments.sentences:
        print(sentence, "->", predict(sentence))


if __name__ == "__main__":
    sys.stdout.reconfigure(errors="backslashreplace")  # For a terminal without Chinese.
    main()
