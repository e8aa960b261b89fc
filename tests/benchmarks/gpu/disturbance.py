"""How many trials PyTorch spoils by using the GPU for part of a sweep, and how many are marked."""

import subprocess
import sys

from product import report, running

NEIGHBOUR = """
import time, torch
a = torch.rand(8192, 8192, device="cuda")
print((a @ a).sum().item(), flush=True)
time.sleep(5)
start = time.time()
while time.time() - start < 4:
    (a @ a).sum().item()
"""


def sweep(size: int, shared: bool) -> list[dict[str, str]]:
    with running() as product:
        command = [sys.executable, "-c", NEIGHBOUR if shared else "print()"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as neighbour:
            next(neighbour.stdout)
            problem = f"m={size},n={size},k={size}"
            product.json("collect", "gemm", "--problem", problem, "--samples", 300)
        return product.trials()


def config(trial: dict[str, str]) -> tuple[str, ...]:
    columns = list(trial)[: list(trial).index("status")]
    return tuple(trial[column] for column in columns if "device" not in column)


for size in (2048, 3072, 4096):
    alone, shared = sweep(size, shared=False), sweep(size, shared=True)
    usual_ms = {config(trial): float(trial["time_ms"]) for trial in alone}
    spoilt = [t for t in shared if float(t["time_ms"]) > 1.15 * usual_ms[config(t)]]
    report(
        size=size,
        marked_alone=sum(bool(trial["disturbed"]) for trial in alone),
        marked=sum(bool(trial["disturbed"]) for trial in shared),
        spoilt=len(spoilt),
        spoilt_and_marked=sum(bool(trial["disturbed"]) for trial in spoilt),
    )
