"""Extract answers, from files in SQuAD's layout such as CMRC 2018's."""

import sys

import reading
import training
from transformers import AutoModelForQuestionAnswering

from extra_tokenizers import (
    DataCollatorWithExtraFields,
    answer_metrics,
    encode_questions,
    predict_answers,
)


def main():
    parser = training.make_parser(__doc__, max_length=256)
    parser.add_argument("--stride", type=int, help="tokens that windows share")
    asking = {"metavar": ("QUESTION", "CONTEXT"), "help": "to answer once the model is trained"}
    parser.add_argument("--ask", nargs=2, action="append", default=[], **asking)
    arguments = parser.parse_args()
    tokenizer = training.load_tokenizer(arguments)
    train, dev = map(reading.read_questions, (arguments.train_file, arguments.dev_file))
    options = {"max_length": arguments.max_length, "stride": arguments.stride}
    windows = encode_questions({"train": train, "dev": dev}, tokenizer, packed=True, **options)
    options["allow_no_answer"] = not all(row["answers"]["text"] for row in train)
    model = training.load_model(AutoModelForQuestionAnswering, arguments, tokenizer)
    collator = DataCollatorWithExtraFields(tokenizer)
    metrics = answer_metrics(dev, windows["dev"], allow_no_answer=options["allow_no_answer"])
    training.train(arguments, model, tokenizer, windows, collator, metrics)
    for question, context in arguments.ask:
        row = {"question": question, "context": context}
        print(question, "->", predict_answers(row, model, tokenizer, **options))


if __name__ == "__main__":
    sys.stdout.reconfigure(errors="backslashreplace")  # For a terminal without Chinese.
    main()
