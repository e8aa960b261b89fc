"""Runs the built programs as a user would, on PoCL and in a home of their own."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BIN = Path(os.environ.get("SHORTLIST_BIN", ROOT / "build/bin")).resolve()
# For PYTHONPATH. Python could not load the extension of a build with sanitizers.
PACKAGE = ROOT / "build/python"
FAULTS = HERE / "faults"
SPECS = HERE / "specs"
CUDA_SPECS = HERE / "cuda_specs"
SMALL_GEMM = ("gemm", "--problem", "m=33,n=20,k=17")
SCALE = SPECS / "scale.toml"
STAND_IN = BIN.parent / "tests/cuda_driver"
# Only so that a hang ends.
PATIENCE_SECONDS = 300

Word = str | int | Path


def wait_until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_gpu() -> bool:
    start = "import ctypes; exit(ctypes.CDLL('libcuda.so.1').cuInit(0))"
    return subprocess.run([sys.executable, "-c", start], capture_output=True).returncode == 0


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def metrics(address: str) -> list[str]:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"http://{address}/metrics") as page:
        return str(page.read().decode()).splitlines()


def result(process: subprocess.Popen[str]) -> Any:
    """Of a command that was started with --json."""
    stdout, stderr = process.communicate(timeout=PATIENCE_SECONDS)
    assert process.returncode == 0, stderr
    return json.loads(stdout)


def statuses(tuning: dict[str, Any], parameter: str) -> dict[Any, str]:
    """Each trial's status, by its value of a parameter that no two trials share."""
    found = {trial["config"][parameter]: trial["status"] for trial in tuning["trials"]}
    assert len(found) == len(tuning["trials"])
    return found


class Shortlist:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.home = folder / "home"
        self.socket = self.home / "shortlistd.sock"
        self.log = folder / "daemon.log"
        self.env = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("SHORTLIST_") or name == "SHORTLIST_CUDA"
        }
        self.env |= {"SHORTLIST_HOME": str(self.home), "SHORTLIST_DEVICE": "cpu"}

    def write(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.write_text(text)
        return path

    def start(
        self, *words: Word, program: str = "shortlist", stderr: int | None = None
    ) -> subprocess.Popen[str]:
        return subprocess.Popen(
            [str(word) for word in (BIN / program, *words)],
            env=self.env,
            cwd=self.folder,
            text=True,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
        )

    def run(
        self, *words: Word, status: int = 0, stdin: str = "", program: str = "shortlist"
    ) -> subprocess.CompletedProcess[str]:
        with self.start(*words, program=program, stderr=subprocess.PIPE) as process:
            try:
                stdout, stderr = process.communicate(stdin, PATIENCE_SECONDS)
            finally:
                process.kill()
        assert process.returncode == status, stdout + stderr
        return subprocess.CompletedProcess(process.args, status, stdout, stderr)

    def json(self, *words: Word) -> Any:
        return json.loads(self.run(*words, "--json").stdout)

    def error(self, *words: Word, status: int = 2) -> str:
        ended = self.run(*words, "--json", status=status)
        assert ended.stdout == ""
        return ended.stderr

    def stored_trials(self) -> int:
        return int(self.json("status")["trials"])

    def daemon_listens(self) -> bool:
        if not self.home.is_dir():
            return False
        folder = os.open(self.home, os.O_PATH)
        with socket.socket(socket.AF_UNIX) as probe:
            status = probe.connect_ex(f"/proc/self/fd/{folder}/shortlistd.sock")
        os.close(folder)
        return status == 0

    @contextlib.contextmanager
    def background(
        self, *words: Word, program: str = "shortlist", stderr: int | None = subprocess.PIPE
    ) -> Iterator[subprocess.Popen[str]]:
        with self.start(*words, program=program, stderr=stderr) as process:
            try:
                yield process
            finally:
                process.send_signal(signal.SIGINT)

    @contextlib.contextmanager
    def daemon(self, *words: Word) -> Iterator[subprocess.Popen[str]]:
        """It logs to self.log."""
        with (
            self.log.open("w") as log,
            self.background(*words, program="shortlistd", stderr=log.fileno()) as process,
        ):
            wait_until(lambda: "listening" in self.log.read_text() or process.poll() is not None)
            assert process.poll() is None, self.log.read_text()
            yield process

    def with_faults(self) -> Path:
        """Makes tests/support/opencl_icd.cpp the only driver. Returns the folder that it reads."""
        folder = self.folder / "faults"
        folder.mkdir(exist_ok=True)
        self.env["OCL_IMITATION"] = str(folder)
        self.env["OCL_ICD_VENDORS"] = str(BIN.parent / "tests/bin/libopencl_icd.so")
        return folder

    def with_cards(self, *cards: dict[int, bytes]) -> Path:
        """The same, with a device for each of these from cards.py. None is picked beforehand."""
        folder = self.with_faults()
        self.env["POCL_DEVICES"] = " ".join(["pthread"] * len(cards))
        self.env.pop("SHORTLIST_DEVICE", None)
        for index, card in enumerate(cards):
            for query, answer in card.items():
                # The platform's queries have the numbers below the devices'.
                owner = folder / ("platform" if query < 0x1000 else str(index))
                owner.mkdir(exist_ok=True)
                (folder / "answer").write_bytes(answer)
                (folder / "answer").replace(owner / hex(query))
        return folder

    def with_full_disk(self) -> Path:
        """Returns a file. While it exists, the store finds no space."""
        self.env["FULL_DISK"] = str(self.folder / "full")
        self.env["LD_PRELOAD"] = str(BIN.parent / "tests/bin/libfull_disk.so")
        return self.folder / "full"

    def with_cuda(self) -> None:
        """Puts the stand-in for NVIDIA's driver in place, and lets a spec pick its own device."""
        assert (STAND_IN / "libcuda.so.1").exists()
        self.env["LD_LIBRARY_PATH"] = str(STAND_IN)
        self.env.pop("SHORTLIST_DEVICE", None)

    def nvrtc(self) -> Path:
        """The library that the daemon finds. Its headers are in `include`, beside its folder."""
        (found,) = (each for each in self.json("doctor") if each["detail"].startswith("NVRTC "))
        return Path(found["detail"].partition(", ")[2])

    def configure(self, text: str) -> None:
        self.home.mkdir(exist_ok=True)
        (self.home / "shortlistd.toml").write_text(f"format = 1\n{text}\n")

    @contextlib.contextmanager
    def holding_the_device(self, *words: Word) -> Iterator[subprocess.Popen[str]]:
        """Within it, a client's kernel is running and never ends. It needs with_faults()."""
        wait_until(lambda: " ready " in self.log.read_text())
        launched = self.folder / "faults/endless"
        launched.unlink(missing_ok=True)
        endless = ("tune", SPECS / "endless.toml", "--trial-timeout", 1000, "--json", *words)
        with self.background(*endless) as process:
            wait_until(lambda: launched.exists() or process.poll() is not None)
            assert process.poll() is None, process.communicate()
            yield process

    def await_queue(self, length: int) -> None:
        wait_until(lambda: self.json("status")["queued"] == length)

    def workers(self) -> list[int]:
        """The live ones of this test, whoever their parent is by now."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                is_worker = (process / "exe").readlink() == BIN / "shortlist-worker"
                if is_worker and (process / "cwd").readlink() == self.folder:
                    found.append(int(process.name))
        return found


def make_certificate(cli: Shortlist, name: str) -> tuple[Path, Path]:
    certificate, key = cli.folder / f"{name}.pem", cli.folder / f"{name}.key"
    subprocess.run(
        ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", f"/CN={name}"]
        + ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key],
        check=True,
        capture_output=True,
    )
    return certificate, key
