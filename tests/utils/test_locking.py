import gc
import multiprocessing
import os
import pickle
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from datasets.fingerprint import Hasher

from tests.support.process import WITHOUT_TORCH, python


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
        assert gc.isenabled()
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


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_fork_does_not_hang_while_another_thread_holds_a_lock(bert_folder, tmp_path):
    """The thread holds one tokenizer's lock, and only then starts work that needs other locks."""
    code = """
import copy, faulthandler, os, threading, time
from extra_tokenizers import ChineseBertTokenizer
first, second = (ChineseBertTokenizer.from_pretrained(sys.argv[1]) for _ in range(2))
faulthandler.dump_traceback_later(120, exit=True)
def work(holder, step, has_lock):
    with holder._lock:
        has_lock.set()
        time.sleep(0.2)  # The fork starts meanwhile.
        step()
for holder, step in (
    (first, lambda: first.save_pretrained(sys.argv[2])),
    (first, lambda: copy.deepcopy(first)),
    (first, lambda: second("猫")),
    (second, lambda: first("猫")),
):
    has_lock = threading.Event()
    threading.Thread(target=work, args=(holder, step, has_lock)).start()
    has_lock.wait()
    if os.fork() == 0:
        os._exit(first("猫") != second("猫"))
    print(os.wait()[1])
"""
    assert python("-c", WITHOUT_TORCH + code, bert_folder, tmp_path).stdout.split() == ["0"] * 4


def test_a_pickle_or_hash_during_a_call_is_the_same(tokenizer, texts):
    expected, done = (Hasher.hash(tokenizer), pickle.dumps(tokenizer.backend_tokenizer)), []

    def encode():
        options = {"truncation": True, "max_length": 5, "return_offsets_mapping": True}
        while not done:
            assert len(tokenizer(texts * 200, **options)["input_ids"][0]) == 5

    with ThreadPoolExecutor(1) as pool:
        busy = pool.submit(encode)
        try:
            seen = {(Hasher.hash(tokenizer), pickle.dumps(tokenizer._tokenizer)) for _ in range(20)}
        finally:
            done.append(True)
        busy.result()
    assert seen == {expected}


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")
def test_ctrl_c_at_any_moment_leaves_the_tokenizer_usable(bert_folder):
    code = """
import gc, random, signal
from concurrent.futures import ThreadPoolExecutor
from extra_tokenizers import ChineseBertTokenizer
tokenizer = ChineseBertTokenizer.from_pretrained(sys.argv[1])
def calls():
    cut = {"truncation": True, "max_length": 4, "return_offsets_mapping": True}
    return [tokenizer("银行 ok"), tokenizer("银行在重庆", **cut), tokenizer(["猫[MASK]"] * 20)]
expected = calls()
signal.signal(signal.SIGALRM, signal.default_int_handler)
with ThreadPoolExecutor(1) as other:
    for _ in range(1500):
        try:
            signal.setitimer(signal.ITIMER_REAL, random.uniform(1e-5, 1e-3))
            for _ in range(99):
                calls()
        except KeyboardInterrupt:
            assert gc.isenabled() and other.submit(calls).result(60) == expected
print("usable")
"""
    assert python("-c", WITHOUT_TORCH + code, bert_folder).stdout == "usable\n"
