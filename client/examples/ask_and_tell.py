"""Finds the fastest block size for a sum in NumPy, which it times by itself."""

import time

import numpy as np

import shortlist

numbers = np.ones(1 << 22)

with shortlist.Client().search("blocked_sum", {"block": 2 ** np.arange(8, 23)}, top_k=6) as search:
    while (config := search.ask()) is not None:
        start = time.perf_counter()
        sum(part.sum() for part in numbers.reshape(-1, int(config["block"])))
        search.tell(1e3 * (time.perf_counter() - start))
print(search.best)
