"""The readings, against pypinyin."""

import importlib
import json
import statistics
import sys

import common
from transformers import BertTokenizer

from extra_tokenizers import ChineseBertTokenizer
from extra_tokenizers.pinyin.reader import shipped_reader

STARTS = {
    "ours": lambda: shipped_reader().read_short("银行"),
    "pypinyin": lambda: importlib.import_module("pypinyin"),
}


def main():
    common.header("pypinyin")
    ours = ChineseBertTokenizer.from_pretrained(common.CHINESEBERT)
    stock = BertTokenizer.from_pretrained(common.CHINESEBERT)
    texts = common.reviews()
    chars = sum(map(len, texts))

    print(f"Batches of 1,000: {len(texts):,} reviews, {chars:,} characters")
    calls = {
        "ours": ours,
        "pypinyin": lambda batch: common.with_pypinyin(stock, batch),
        "pypinyin, heteronym=False": lambda batch: common.with_pypinyin(stock, batch, False),
    }
    times = common.race({name: common.in_batches(call, texts) for name, call in calls.items()}, 2)
    for name, seconds in times.items():
        common.report(name, chars / seconds / 1e6, "M chars/s")
    common.report("our speed over pypinyin's", times["pypinyin"] / times["ours"], at_least=8)
    lean = times["pypinyin, heteronym=False"]
    common.report("our speed over pypinyin's with heteronym=False", lean / times["ours"])

    print("Loading the readings, in new processes")
    starts = {name: [common.in_new_process(name) for _ in range(3)] for name in STARTS}
    seconds = {name: statistics.median(run[0] for run in runs) for name, runs in starts.items()}
    for name in STARTS:
        common.report(name, seconds[name] * 1e3, "ms")
    common.report(
        "our time over `import pypinyin`", seconds["ours"] / seconds["pypinyin"], at_most=0.5
    )
    common.report("peak memory added", max(run[1] for run in starts["ours"]), "MB", at_most=60)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(json.dumps(common.measure(STARTS[sys.argv[1]])))
    else:
        main()
