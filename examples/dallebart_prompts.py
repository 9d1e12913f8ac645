"""Turn prompts into the four arrays that DALL·E mini's `generate` takes."""

import argparse

from transformers import AutoTokenizer

import extra_tokenizers  # noqa: F401  (it registers the tokenizer)

PROMPTS = ["A Red Fox", "Crème brûlée on the moon 🚀", "#sunsetbeach, oil-on-canvas!!!!"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", nargs="?", default="dalle-mini/dalle-mini")
    parser.add_argument("prompts", nargs="*", default=PROMPTS)
    arguments = parser.parse_args()

    tokenizer = AutoTokenizer.from_pretrained(arguments.checkpoint)
    batch = tokenizer.encode_prompts(arguments.prompts)
    for row, prompt in enumerate(arguments.prompts):
        ids = batch["input_ids"][row][batch["attention_mask"][row] == 1]
        print(f"{prompt}\n  {tokenizer.normalize(prompt)!r}\n  {ids.tolist()}")
    for name, array in batch.items():
        print(name, array.shape, array.dtype)


if __name__ == "__main__":
    main()
