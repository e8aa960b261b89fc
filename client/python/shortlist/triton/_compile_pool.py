"""Compiles configs side by side.

The workers are forks, so they have the kernel wherever it was defined, a notebook included. They
never touch the GPU, and leave their binaries in Triton's cache, from which the app loads them.
Unlike threads, they can be stopped in the middle of a build, and a crash costs only the config.
"""

import contextlib
import contextvars
import gc
import os
import signal
import sys
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any, NoReturn

import triton
from triton import knobs
from triton.compiler import CompiledKernel
from triton.runtime import driver
from triton.runtime.errors import OutOfResources

from ._call import Call

# A search learns too little between waves that are larger.
MOST_WORKERS = 16
# Only so that a hang ends. The slowest builds that are worth having take well under a minute.
PATIENCE_SECONDS = 300


@dataclass
class Build:
    # The config's place in the pool's list.
    index: int
    compile_ms: float = 0
    # Empty if it can be launched.
    error: str = ""
    # As in the API's CompilerReport.
    report: dict[str, int] = field(default_factory=dict)


def worker_count() -> int:
    """One core is left for launching the kernels that are timed."""
    return max(1, min(len(os.sched_getaffinity(0)) - 1, MOST_WORKERS))


class _Refusal(Executor):
    """Under it, Triton gives the kernels that this process has, and compiles none."""

    def submit(self, fn: Callable[..., Any], /, *args: object, **kwargs: object) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_exception(LookupError())
        return future


class CompilePool:
    def __init__(self, call: Call, configs: Sequence[triton.Config]) -> None:
        self._call = call
        self._configs = configs
        self.size = min(worker_count(), len(configs))
        # The builds that have ended.
        self.builds: dict[int, Build] = {}
        self._started: set[int] = set()
        self._queue: deque[int] = deque()
        self._news: list[Build] = []
        self._idle: deque[Connection] = deque()
        self._busy: dict[Connection, int] = {}
        self._supervisors: dict[int, Connection] = {}
        self._last_change = time.monotonic()

    def start(self, index: int) -> None:
        if index in self._started:
            return
        self._started.add(index)
        if self._call.is_interpreted:
            self._end(Build(index))
        elif contextvars.Context().run(self._is_compiled, index):
            self._end(self._load(Build(index)))
        else:
            self._queue.append(index)
            self._dispatch()

    def take_news(self, seconds: float) -> list[Build]:
        """The builds that have ended since the last call. It waits this long at most for one."""
        self._poll(0 if self._news else seconds)
        news, self._news = self._news, []
        return news

    def result(self, index: int) -> Build:
        self.start(index)
        self._poll(0)
        while index not in self.builds:
            self._poll(1)
        return self.builds[index]

    def close(self) -> None:
        for pid, control in self._supervisors.items():
            with contextlib.suppress(OSError):
                control.send(None)
            # Large processes are slow to end.
            threading.Thread(target=_reap, args=(pid,), daemon=True).start()
        for connection in (*self._supervisors.values(), *self._idle, *self._busy):
            connection.close()
        self._supervisors.clear()
        self._idle.clear()
        self._busy.clear()

    def _compile(self, index: int) -> Any:
        config = self._configs[index]
        return self._call.compile(config, self._call.block_shapes(config))

    def _is_compiled(self, index: int) -> bool:
        # This also has Triton hash its own files, which every worker would otherwise do again.
        with (
            triton.AsyncCompileMode(_Refusal(), ignore_errors=True),
            # A worker meets the same error, and reports it.
            contextlib.suppress(Exception),
        ):
            return isinstance(self._compile(index), CompiledKernel)
        return False

    def _end(self, build: Build) -> None:
        self.builds[build.index] = build
        self._news.append(build)

    def _load(self, build: Build) -> Build:
        kernel = contextvars.Context().run(self._compile, build.index)
        build.report["local_bytes"] = kernel.metadata.shared
        try:
            kernel._init_handles()
        except OutOfResources as error:
            build.error = str(error)
        else:
            # Triton counts spills in words.
            build.report |= {"registers": kernel.n_regs, "spill_bytes": 4 * kernel.n_spills}
        return build

    def _dispatch(self) -> None:
        if self._queue and not self._idle and len(self._busy) < self.size:
            self._fork(self.size - len(self._busy))
        while self._queue and self._idle:
            worker = self._idle.popleft()
            index = self._busy[worker] = self._queue.popleft()
            job = index, self._call.block_shapes(self._configs[index])
            self._last_change = time.monotonic()
            # If the worker is gone, reading from it shows that.
            with contextlib.suppress(OSError):
                worker.send(job)

    def _poll(self, seconds: float) -> None:
        if not self._busy:
            return
        ready = wait(list(self._busy), seconds)
        ended = []
        for worker in [worker for worker in self._busy if worker in ready]:
            index = self._busy.pop(worker)
            self._last_change = time.monotonic()
            try:
                ended.append(worker.recv())
                self._idle.appendleft(worker)
            except (EOFError, OSError):
                ended.append(Build(index, error="the compiler crashed"))
                worker.close()
        if time.monotonic() - self._last_change > PATIENCE_SECONDS:
            ended += [Build(index, error="the build did not end") for index in self._busy.values()]
            self.close()
        self._dispatch()
        for build in ended:
            self._end(build if build.error else self._load(build))

    def _fork(self, count: int) -> None:
        """The app forks once. Its child forks the workers, and ends them when the app says so."""
        device = driver.active.get_current_device()
        pipes = [Pipe() for _ in range(count + 1)]
        # The children would write what is buffered once more.
        if knobs.autotuning.print:
            sys.stdout.flush()
        with warnings.catch_warnings():
            # Python warns of any fork beside threads. The children use none of theirs.
            warnings.simplefilter("ignore", DeprecationWarning)
            pid = os.fork()
        if pid == 0:
            try:
                for ours, _ in pipes:
                    ours.close()
                self._supervise(device, pipes[0][1], [theirs for _, theirs in pipes[1:]])
            finally:
                os._exit(0)
        for _, theirs in pipes:
            theirs.close()
        self._supervisors[pid] = pipes[0][0]
        self._idle.extend(ours for ours, _ in pipes[1:])

    def _supervise(self, device: int, control: Connection, connections: list[Connection]) -> None:
        # A collection could free a tensor, which calls the driver, and would copy every page.
        gc.freeze()
        # Ctrl-C is for the app, and its signal handlers are not for these processes.
        os.setpgid(0, 0)
        signal.set_wakeup_fd(-1)
        for number in (signal.SIGTERM, signal.SIGCHLD):
            signal.signal(number, signal.SIG_DFL)
        # For a config that fails, the compiler prints pages of its code.
        if not knobs.autotuning.print:
            sys.stdout = sys.stderr = open(os.devnull, "w")  # noqa: SIM115
            for descriptor in (1, 2):
                os.dup2(sys.stdout.fileno(), descriptor)
        driver.active.get_current_device = lambda: device
        driver.active.get_current_stream = lambda _: 0
        workers = []
        try:
            while connections and not control.poll():
                connection = connections.pop(0)
                if (pid := os.fork()) == 0:
                    for other in connections:
                        other.close()
                    contextvars.Context().run(self._work, connection)
                # With a group of its own, its assembler ends with it.
                os.setpgid(pid, pid)
                workers.append(pid)
                connection.close()
            control.poll(None)
        finally:
            for pid in workers:
                os.killpg(pid, signal.SIGKILL)
            for pid in workers:
                _reap(pid)

    def _work(self, connection: Connection) -> NoReturn:
        try:
            while True:
                index, block_shapes = connection.recv()
                build = Build(index)
                start = time.perf_counter()
                try:
                    self._call.compile(self._configs[index], block_shapes)
                except Exception as error:
                    build.error = f"{type(error).__name__}: {error}"
                build.compile_ms = 1e3 * (time.perf_counter() - start)
                connection.send(build)
        finally:
            os._exit(0)


def _reap(pid: int) -> None:
    # An app may reap all of its children itself.
    with contextlib.suppress(ChildProcessError):
        os.waitpid(pid, 0)
