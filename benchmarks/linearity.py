"""Awkward texts at one size and at ten times that size: a linear cost gives a ratio near 10."""

import tracemalloc
from functools import partial

import common
from transformers import BertTokenizer

from extra_tokenizers import ChineseBertTokenizer, DalleBartTokenizer

HAN = "".join(char for char in "".join(common.reviews()) if "一" <= char <= "鿿")
CHINESE = {
    "unbroken Han": HAN,
    "one repeated phrase prefix": "中华人民共和",
    "one phrase that overlaps itself": "长",
    "white space": " ",
}
CAPTIONS = {
    "white space": " \t",
    "<person>, then white space": "<person>" + " " * 10**6,
    "repeated <person>": "<person> and ",
    "brackets and digits": "[1<",
    "one long hashtag": "#" + "sunsetbeach" * 10**5,
    "quotes and commas": '" , ',
}


def text_of(unit, size):
    return (unit * (size // len(unit) + 1))[: size - 1] + "x"


def peak_memory(call, text):
    """What Python and NumPy allocate, which leaves out the backend's own memory."""
    tracemalloc.start()
    call(text)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def compare(title, call, units, size, rounds):
    print(f"{title}: {size:,} against {size * 10:,} characters")
    for name, unit in units.items():
        small, large = text_of(unit, size), text_of(unit, size * 10)
        times = common.race({1: partial(call, small), 10: partial(call, large)}, rounds)
        common.report(f"{name}, time ({times[10]:.3g} s for the larger)", times[10] / times[1])
        common.report(f"{name}, memory", peak_memory(call, large) / peak_memory(call, small))


def main():
    common.header()
    chinese = ChineseBertTokenizer.from_pretrained(common.CHINESEBERT)
    compare("ChineseBERT's ordinary call", chinese, CHINESE, 100_000, 3)
    stock = BertTokenizer.from_pretrained(common.CHINESEBERT)
    compare("The stock call, for scale", stock, {"unbroken Han": HAN}, 100_000, 3)
    compare(
        "ChineseBERT's encode_columns",
        lambda text: chinese.encode_columns([text]),
        CHINESE,
        500_000,
        3,
    )
    dalle = DalleBartTokenizer.from_pretrained(common.DALLE_MINI, max_text_chars=100_000)
    compare("DalleBart's normalizer", dalle.normalize, CAPTIONS, 10_000, 9)


if __name__ == "__main__":
    main()
