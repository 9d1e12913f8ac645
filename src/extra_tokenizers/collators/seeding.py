"""Random numbers that repeat from run to run, yet differ between epochs and DataLoader workers."""

import os
import sys
from typing import Any

import numpy as np

_MAX_WORKERS = 1024


class Streams:
    """A generator for each process that collates.

    Every epoch's workers start from the same copy of the collator. So each counts its starts in
    memory shared with the main process, and that count goes into its seed.
    """

    def __init__(self, seed: int | None) -> None:
        self._seed = seed
        self._generator = np.random.default_rng(seed)
        self._process = os.getpid()
        # A program that uses a DataLoader has imported torch by now, at least through transformers.
        torch = sys.modules.get("torch")
        self._starts: Any = None
        if seed is not None and torch:
            self._starts = torch.zeros(
                _MAX_WORKERS, dtype=torch.int64, device="cpu"
            ).share_memory_()

    def generator(self) -> np.random.Generator:
        if self._seed is None:
            # Follow the global state, which `set_seed` sets and torch reseeds in each worker.
            return np.random.default_rng(np.random.randint(2**32, size=4, dtype=np.uint32))
        if self._process != os.getpid() and self._starts is not None:
            self._process = os.getpid()
            worker = sys.modules["torch"].utils.data.get_worker_info()
            if worker:
                self._starts[worker.id] += 1
                # A plain pickle of the collator has lost the sharing, and its count would stand.
                start = int(self._starts[worker.id]) if self._starts.is_shared() else worker.seed
                self._generator = np.random.default_rng([self._seed, worker.id, start])
        return self._generator
