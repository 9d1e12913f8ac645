import multiprocessing
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest


def test_threads_get_their_own_lengths(tokenizer, texts):
    batch = [text * 9 for text in texts]

    def lengths(length):
        found = set()
        for _ in range(100):
            padded = tokenizer(batch, truncation=True, padding="max_length", max_length=length)
            columns = tokenizer.encode_columns(batch, truncation=True, max_length=length)
            found |= {
                len(row) for each in (padded, columns.to_pydict()) for row in each["input_ids"]
            }
            found |= {len(row) for row in padded.get("pinyin_ids", [])}
        return found

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(lengths, [5, 7, 9, 11])) == [{5}, {7}, {9}, {11}]
    finally:
        sys.setswitchinterval(interval)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_forking_while_another_thread_encodes(tokenizer, texts):
    expected, done = tokenizer(texts), threading.Event()

    def encode():
        while not done.is_set():
            tokenizer(texts * 50, truncation=True, max_length=5)

    def child():
        assert tokenizer(texts) == expected
        assert tokenizer.encode_columns(texts).to_pydict() == expected.data

    with ThreadPoolExecutor(1) as pool:
        busy = pool.submit(encode)
        try:
            for _ in range(10):
                process = multiprocessing.get_context("fork").Process(target=child)
                process.start()
                process.join(60)
                process.kill()
                assert process.exitcode == 0
        finally:
            done.set()
        busy.result()
