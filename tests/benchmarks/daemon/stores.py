"""The stores at scale, on PoCL: `stores.py size` for SQLite, `stores.py cluster` for PostgreSQL,
and `stores.py import [ROWS...]` for large files."""

import contextlib
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "e2e"))
from harness import SCALE, Shortlist, result, wait_until  # noqa: E402
from postgres import Postgres  # noqa: E402

NODES = 8


def size(stack: contextlib.ExitStack) -> None:
    homes = {trials: Shortlist(folder(stack)) for trials in (10_000, 1_000_000)}
    for trials, cli in homes.items():
        cli.json("tune", "reduce", "--problem", "n=4096")
        cli.run("fill", "", trials, 100, program="daemon_benchmark")
    runs: dict[int, list[list[float]]] = {trials: [] for trials in homes}
    for _ in range(5):
        for trials, cli in homes.items():
            with cli.background("--no-retrain", program="shortlistd"):
                words = cli.run("start", program="daemon_benchmark").stdout.split()
            runs[trials].append([float(word) for word in words])
    for trials, cli in homes.items():
        start, lookup = map(statistics.median, zip(*runs[trials], strict=True))
        print(f"{cli.stored_trials()} trials: start-up {start:.0f} ms, lookup {lookup:.2f} ms")


def cluster(stack: contextlib.ExitStack) -> None:
    database = Postgres(folder(stack))
    database.start()
    stack.callback(database.stop)
    nodes = [Shortlist(folder(stack)) for _ in range(NODES)]

    def stored() -> int:
        return int(database.query("SELECT count(*) FROM shortlist.trials"))

    problems = [word for n in range(1, 151) for word in ("--problem", f"n={32 * n}")]
    text = SCALE.read_text().replace("scale.cl", str(SCALE.with_suffix(".cl")))
    spec = nodes[0].write("wider.toml", text.replace("GROUP = ", "COPY = [0, 1, 2, 3]\nGROUP = "))
    sweep = ("collect", spec, "--samples", 24, *problems, "--json")
    with contextlib.ExitStack() as running:
        for node in nodes:
            running.enter_context(node.daemon("--store", database.url, "--no-retrain"))
        jobs = [
            running.enter_context(node.background(*sweep, "--shard", f"{index}/{NODES}"))
            for index, node in enumerate(nodes)
        ]
        wait_until(lambda: stored() > 400)
        before = stored()
        database.stop()
        time.sleep(5)
        database.start()
        added = [result(job)["trials"] for job in jobs]
        wait_until(lambda: not any(node.json("status")["notes"] for node in nodes))
        rows = nodes[0].run("export", "--format", "t4").stdout.count('"configuration"')
        again = nodes[0].json(*sweep[:-1])["trials"]
    print(f"the database was killed at {before} trials; the nodes added {added}")
    print(f"wanted {150 * 24}, stored {stored()}, exported {rows}, missing {again}")

    for batch, count in ((1, 2000), (100, 20_000)):
        before, start = stored(), time.perf_counter()
        fill = ("fill", database.url, count, batch)
        for writer in [node.start(*fill, program="daemon_benchmark") for node in nodes]:
            writer.communicate()
        rate = (stored() - before) / (time.perf_counter() - start)
        print(f"in batches of {batch}: {stored() - before} trials at {rate:.0f} a second")
    total = int(database.query("SELECT pg_total_relation_size('shortlist.trials')"))
    print(f"{total / stored():.0f} bytes a trial")


def imports(stack: contextlib.ExitStack) -> None:
    for count in map(int, sys.argv[2:] or (100_000, 1_000_000, 10_000_000)):
        cli = Shortlist(folder(stack))
        file = cli.folder / "timings.csv"
        with file.open("w") as text:
            text.write(f"kernel,device,{','.join(f'P{i}' for i in range(14))},time_ms,times_ms\n")
            for row in range(count):
                values = ",".join(f"{row:014}")
                ms = f"{1 + row * 7919 % 100003 / 1000:.6f}"
                text.write(f"gemm,Example Card,{values},{ms},{' '.join([ms] * 6)}\n")
        with cli.daemon("--no-retrain") as daemon:
            start = time.perf_counter()
            with cli.start("import", file, "--json") as command:
                usage = os.wait4(command.pid, 0)[2]
            wall_s = time.perf_counter() - start
            assert cli.stored_trials() == count
            status = Path(f"/proc/{daemon.pid}/status").read_text()
            ticks = Path(f"/proc/{daemon.pid}/stat").read_text().split()[13:15]
        daemon_kib = int(status.split("VmHWM:")[1].split()[0])
        cpu_s = usage.ru_utime + usage.ru_stime + sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
        print(
            f"{count} rows, {file.stat().st_size / 1e6:.0f} MB: {wall_s:.1f} s, {cpu_s:.1f} s of "
            f"CPU; peaks of {usage.ru_maxrss * 1024 / 1e6:.0f} MB in the command and "
            f"{daemon_kib * 1024 / 1e6:.0f} MB in the daemon",
            flush=True,
        )


def folder(stack: contextlib.ExitStack) -> Path:
    return Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="shortlist-")))


with contextlib.ExitStack() as exits:
    {"size": size, "cluster": cluster, "import": imports}[sys.argv[1]](exits)
