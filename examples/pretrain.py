"""Continue masked-language-model training, on the `text_a` column of tab-separated files."""

import training
from transformers import AutoModelForMaskedLM

from extra_tokenizers import DataCollatorForPinyinMaskedLM, encode_dataset


def main():
    parser = training.make_parser(__doc__)
    parser.add_argument("--column", default="text_a", help="the texts' name in the header line")
    arguments = parser.parse_args()
    tokenizer = training.load_tokenizer(arguments)
    data = training.load_tsv(arguments).select_columns(arguments.column)
    data = encode_dataset(
        data, tokenizer, arguments.column, truncation=True, max_length=arguments.max_length
    )
    model = training.load_model(AutoModelForMaskedLM, arguments, tokenizer)
    training.train(arguments, model, tokenizer, data, DataCollatorForPinyinMaskedLM(tokenizer))


if __name__ == "__main__":
    main()
