"""Shortlist as the benchmarks drive it: a running daemon with an empty home and driver cache."""

import contextlib
import csv
import io
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

BIN = Path(os.environ.get("SHORTLIST_BIN", Path(__file__).parents[3] / "build/bin"))


def text(problem: dict[str, Any]) -> str:
    return ",".join(f"{key}={value}" for key, value in problem.items())


class Product:
    def __init__(self, home: str, *options: str) -> None:
        names = ("SHORTLIST_HOME", "CUDA_CACHE_PATH", "POCL_CACHE_DIR")
        self.env = os.environ | {name: f"{home}/{name}" for name in names}
        self.daemon = subprocess.Popen(
            [BIN / "shortlistd", "--no-retrain", *options],
            env=self.env,
            stderr=subprocess.PIPE,
            text=True,
        )
        next(line for line in self.daemon.stderr or [] if " ready " in line)

    def output(self, *words: object) -> str:
        command = [BIN / "shortlist", *map(str, words)]
        return subprocess.check_output(command, env=self.env, text=True)

    def json(self, *words: object) -> Any:
        return json.loads(self.output(*words, "--json"))

    def tune(self, kernel: object, problem: dict[str, Any], *words: object) -> Any:
        """The choice, with the wall time of the whole command as `seconds`."""
        start = time.monotonic()
        sizes = ["--problem", text(problem)] if problem else []
        return self.json("tune", kernel, *sizes, *words) | {"seconds": time.monotonic() - start}

    def device(self) -> Any:
        return min(self.json("devices"), key=lambda device: device["type"] != "gpu")

    def trials(self) -> list[dict[str, str]]:
        return list(csv.DictReader(io.StringIO(self.output("export", "--format", "csv"))))

    def memory_mb(self) -> dict[str, Any]:
        """Peak resident memory of the daemon and of each worker."""

        def peak(pid: object) -> int:
            return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) >> 10

        found = subprocess.check_output(["pgrep", "-P", str(self.daemon.pid)], text=True)
        return {"daemon": peak(self.daemon.pid), "workers": sorted(map(peak, found.split()))}


@contextlib.contextmanager
def running(*options: str) -> Iterator[Product]:
    with tempfile.TemporaryDirectory() as home:
        product = Product(home, *options)
        try:
            yield product
        finally:
            product.daemon.terminate()
            product.daemon.communicate()


def report(**figures: Any) -> None:
    """Prints one line of JSON."""
    short = {k: float(f"{v:.4g}") if isinstance(v, float) else v for k, v in figures.items()}
    print(json.dumps(short), flush=True)
