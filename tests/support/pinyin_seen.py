"""Watching which pinyin reaches a model's embeddings."""

from tests.support.samples import SYMBOLS


def pinyin_read_by(model, *arguments, **options):
    seen = []
    (module,) = (each for each in model.modules() if type(each).__name__ == "PinyinEmbeddings")
    with module.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0])):
        model(*arguments, **options)
    return seen[0]


def spelled(pinyin_ids):
    """One text's syllables, with spaces between them. Tokens without one are left out."""
    syllables = ("".join(SYMBOLS[index] for index in row if index) for row in pinyin_ids)
    return " ".join(filter(None, syllables))


def syllables_read_by(model, tokenizer, text):
    """What the model reads from the text's ids alone."""
    input_ids = tokenizer(text, return_tensors="pt")["input_ids"]
    return spelled(pinyin_read_by(model, input_ids=input_ids)[0])
