"""Continue masked-language-model training, on the `text_a` column of tables."""

import reading
import training
from datasets import Dataset
from transformers import AutoModelForMaskedLM

from extra_tokenizers import DataCollatorForPinyinMaskedLM, encode_dataset


def main():
    parser = training.make_parser(__doc__)
    parser.add_argument("--column", default="text_a", help="the texts' name in the header line")
    arguments = parser.parse_args()
    tokenizer, column = training.load_tokenizer(arguments), arguments.column
    data = {
        split: Dataset.from_dict({"text": reading.read_table(path, [column])[column]})
        for split, path in (("train", arguments.train_file), ("dev", arguments.dev_file))
    }
    data = encode_dataset(
        data, tokenizer, truncation=True, max_length=arguments.max_length, packed=True
    )
    model = training.load_model(AutoModelForMaskedLM, arguments, tokenizer)
    training.train(arguments, model, tokenizer, data, DataCollatorForPinyinMaskedLM(tokenizer))


if __name__ == "__main__":
    main()
