"""Extract answers, from files in SQuAD's layout such as CMRC 2018's."""

import sys

import reading
import training
from transformers import AutoModelForQuestionAnswering

from extra_tokenizers import DataCollatorWithExtraFields, decode_answers, encode_questions


def main():
    parser = training.make_parser(__doc__, max_length=256)
    parser.add_argument("--stride", type=int, help="tokens that windows share")
    parser.add_argument(
        "--ask",
        nargs=2,
        action="append",
        default=[],
        metavar=("QUESTION", "CONTEXT"),
        help="to answer once the model is trained",
    )
    arguments = parser.parse_args()
    tokenizer = training.load_tokenizer(arguments)
    train, dev = map(reading.read_questions, (arguments.train_file, arguments.dev_file))
    options = {"max_length": arguments.max_length, "stride": arguments.stride, "packed": True}
    windows = encode_questions({"train": train, "dev": dev}, tokenizer, **options)
    some_unanswerable = not all(row["answers"]["text"] for row in train)

    def decode(rows, windows, logits):
        return decode_answers(rows, windows, *logits, allow_no_answer=some_unanswerable)

    def exact_match(result):
        pairs = zip(decode(dev, windows["dev"], result.predictions), dev, strict=True)
        right = sum(found["text"] in (row["answers"]["text"] or [""]) for found, row in pairs)
        return {"exact_match": right / len(dev)}

    model = training.load_model(AutoModelForQuestionAnswering, arguments, tokenizer)
    collator = DataCollatorWithExtraFields(tokenizer)
    trainer = training.train(arguments, model, tokenizer, windows, collator, exact_match)
    if rows := [{"question": question, "context": context} for question, context in arguments.ask]:
        new = encode_questions(rows, tokenizer, answers=None, **options)
        for row, found in zip(rows, decode(rows, new, training.predict(trainer, new)), strict=True):
            print(row["question"], "->", found)


if __name__ == "__main__":
    sys.stdout.reconfigure(errors="backslashreplace")  # For a terminal without Chinese.
    main()
