"""The caption normalizer and the whole call, against dalle-mini 0.1.5's.

Install the original alone: pip install --no-deps dalle-mini==0.1.5
"""

import importlib.util
import json
import pickle
import random
import string
import sys
import tempfile
from functools import partial
from importlib import metadata
from pathlib import Path

import common
from emoji import EMOJI_DATA
from tokenizers import Tokenizer

from extra_tokenizers import DalleBartTokenizer

WORDS = common.DALLE_MINI / "enwiki-words-frequency.txt"


def original_module(word_list):
    """The original's `model/text.py`, reading a local word list in place of the Hub's."""
    path = metadata.distribution("dalle-mini").locate_file("dalle_mini/model/text.py")
    spec = importlib.util.spec_from_file_location("original_text", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.hf_hub_download = lambda *args, **kwargs: str(word_list)
    return module


def social_posts(captions):
    """Captions that end in three hashtags of two words each, with two of all the emoji."""
    generator = random.Random(0)
    words = [line.split()[0] for line in WORDS.read_text(encoding="utf-8").splitlines()[:5000]]
    emoji = sorted(EMOJI_DATA)

    def post(caption):
        tags = " ".join("#" + "".join(generator.sample(words, 2)) for _ in range(3))
        return f"{caption} {generator.choice(emoji)} {tags} {generator.choice(emoji)}"

    return [*map(post, captions)]


def write_full_size_list(path):
    generator, size = random.Random(0), 0
    with path.open("w", encoding="utf-8") as file:
        while size < 34e6:
            word = "".join(generator.choices(string.ascii_lowercase, k=generator.randint(5, 16)))
            size += file.write(f"{word} {generator.randint(1, 999)}\n")


def start_up(name, word_list):
    if name == "original":
        return common.measure(original_module(word_list).TextNormalizer)
    ours = DalleBartTokenizer.from_pretrained(common.DALLE_MINI, wiki_word_frequency_file=word_list)
    before = len(pickle.dumps(ours))
    return *common.measure(lambda: ours("#sunsetbeach")), len(pickle.dumps(ours)) - before


def compare(label, original, ours, texts, target, first_pass=False):
    job = partial(common.in_batches, items=texts)
    mine = common.first_passes(ours, job) if first_pass else job(ours)
    times = common.race({"original": job(original), "ours": mine})
    for name, seconds in times.items():
        common.report(f"{label}, {name}", seconds / len(texts) * 1e6, "µs/text")
    common.report(f"{label}, speed-up", times["original"] / times["ours"], at_least=target)


def main():
    common.header("ftfy", "emoji", "Unidecode")
    ours = DalleBartTokenizer.from_pretrained(common.DALLE_MINI)
    normalize = original_module(WORDS).TextNormalizer()
    backend = Tokenizer.from_file(str(common.DALLE_MINI / "tokenizer.json"))
    backend.no_padding()
    backend.no_truncation()

    def original(texts):
        return [(e.ids, e.attention_mask) for e in backend.encode_batch([*map(normalize, texts)])]

    texts = common.captions()
    print(f"The reference corpus: {len(texts):,} captions")
    normalizers = (
        lambda batch: [*map(normalize, batch)],
        lambda batch: [*map(ours.normalize, batch)],
    )
    compare("normalizer", *normalizers, texts, 7)
    compare("whole call", original, ours, texts, 5)
    compare("whole call, first pass", original, ours, texts, 4, first_pass=True)
    compare("encode_columns", original, ours.encode_columns, texts, None)
    print("Each caption with three hashtags and two emoji added")
    compare("whole call", original, ours, social_posts(texts[::2]), 2)

    print("The first hashtag with a 34 MB list, against the original's start-up, in new processes")
    with tempfile.TemporaryDirectory() as folder:
        write_full_size_list(path := Path(folder, "words.txt"))
        theirs, mine = (common.in_new_process(name, path) for name in ("original", "ours"))
    for index, (label, unit) in enumerate((("time", "s"), ("peak memory", "MB"))):
        common.report(f"{label}, original", theirs[index], unit)
        common.report(f"{label}, ours", mine[index], unit)
        common.report(f"{label}, ours over the original's", mine[index] / theirs[index], at_most=1)
    common.report("growth of the pickle", mine[2], "bytes", at_most=0)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(json.dumps(start_up(*sys.argv[1:])))
    else:
        main()
