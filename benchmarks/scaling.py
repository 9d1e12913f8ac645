"""`encode_dataset` against pypinyin in `datasets.map`, and how time and memory grow with size."""

import json
import os
import sys
import tempfile
import threading
from functools import partial
from pathlib import Path

import common
import datasets
import pyarrow as pa
from transformers import BertTokenizer

from extra_tokenizers import ChineseBertTokenizer, encode_dataset

datasets.disable_progress_bars()


def on_disk(folder, chars):
    """The reviews, repeated to about so many characters, as a memory-mapped dataset."""
    texts = common.reviews()
    table, path = pa.table({"text": texts}), str(Path(folder, "texts.arrow"))
    with pa.ipc.new_stream(path, table.schema) as writer:
        for _ in range(round(chars / sum(map(len, texts)))):
            writer.write_table(table, max_chunksize=1000)
    return datasets.Dataset.from_file(path)


def one_run(chars, processes):
    """Seconds, and the peak growth of the heap in MB. Mapped files are not heap."""
    if processes > 1:
        os.sched_setaffinity(0, range(os.cpu_count()))
    samples, done = [common.memory("RssAnon")], threading.Event()

    def watch():
        while not done.wait(0.01):
            samples.append(common.memory("RssAnon"))

    tokenizer = ChineseBertTokenizer.from_pretrained(common.CHINESEBERT)
    threading.Thread(target=watch, daemon=True).start()

    def job(dataset):
        encode_dataset(dataset, tokenizer, num_proc=processes if processes > 1 else None)
        dataset.cleanup_cache_files()

    with tempfile.TemporaryDirectory() as folder:
        seconds = common.race({"job": partial(job, on_disk(folder, chars))}, 3)["job"]
    done.set()
    return seconds, max(samples) - samples[0]


def main():
    common.header("datasets", "pyarrow", "pypinyin")
    ours = ChineseBertTokenizer.from_pretrained(common.CHINESEBERT)
    stock = BertTokenizer.from_pretrained(common.CHINESEBERT)
    dataset = datasets.Dataset.from_dict({"text": common.reviews()})

    print(f"{len(dataset):,} reviews in memory")
    jobs = {
        "datasets.map with pypinyin": lambda: dataset.map(
            lambda batch: common.with_pypinyin(stock, batch["text"]), batched=True
        ),
        "encode_dataset": lambda: encode_dataset(dataset, ours),
    }
    times = common.race(jobs, 3)
    for name, seconds in times.items():
        common.report(name, seconds, "s")
    speed_up = times["datasets.map with pypinyin"] / times["encode_dataset"]
    common.report("speed-up", speed_up, at_least=40)
    table = encode_dataset(dataset, ours, remove_columns="text").data.table
    tokens = sum(len(chunk.flatten()) for chunk in table["input_ids"].chunks)
    common.report("size of the new columns", table.nbytes / tokens, "B/token", at_most=15)

    print("From disk to disk, each size in a new process")
    small, large, double = (
        common.in_new_process(*run) for run in ((10**7, 1), (10**8, 1), (10**8, 2))
    )
    for label, (seconds, heap) in (("10 M characters", small), ("100 M characters", large)):
        common.report(label, seconds, "s")
        common.report(f"{label}, heap above the imports", heap, "MB", at_most=300)
    common.report("time for ten times the text", large[0] / small[0])
    common.report("100 M characters, speed-up from num_proc=2", large[0] / double[0])


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(json.dumps(one_run(*map(int, sys.argv[1:]))))
    else:
        main()
