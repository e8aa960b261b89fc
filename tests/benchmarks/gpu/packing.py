"""The time that `collect` takes with several configs in each program, and with one.

Arguments go to the daemon.
"""

import sys
import time

from product import report, running

for kernel, problem in (("reduce", "n=1000000"), ("gemm", "m=512,n=512,k=512"), ("fft", "n=256")):
    seconds = {}
    for name, words in (("apart", ["--no-pack"]), ("packed", [])):
        with running(*sys.argv[1:]) as product:
            samples = 240 if product.device()["type"] == "gpu" else 24
            start = time.monotonic()
            product.json("collect", kernel, "--problem", problem, "--samples", samples, *words)
            seconds[name] = time.monotonic() - start
            trials = product.trials()
            seconds[f"{name}_ok"] = sum(trial["status"] == "ok" for trial in trials)
    report(kernel=kernel, samples=samples, gain=seconds["apart"] / seconds["packed"], **seconds)
