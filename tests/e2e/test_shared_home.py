"""Nodes whose home is on a cluster's file system, which shared_disk_shim.cpp imitates."""

import contextlib
import os
import shutil
import sqlite3
import stat
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import pytest
from harness import BIN, PACKAGE, SCALE, SPECS, Shortlist, result
from postgres import Postgres
from test_released import RELEASED, expect_the_trained_store

NFS, LUSTRE = 0x6969, 0x0BD00BD0
SUGGEST = ("suggest", SPECS / "cuda.json", "--device-file", SPECS / "gpu.json")


class Cluster:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.disk = folder / "disk"
        self.disk.mkdir()
        self.home = self.disk / "home"
        self.misuse = folder / "misuse"

    def node(self, name: str, magic: int = NFS) -> Shortlist:
        """As a new job finds it, with nothing on its own disk."""
        shutil.rmtree(self.folder / name, ignore_errors=True)
        (self.folder / name).mkdir()
        node = Shortlist(self.folder / name)
        node.home = self.home
        node.env |= {
            "SHORTLIST_HOME": str(self.home),
            "SHORTLIST_NODE_DIR": str(node.folder),
            "LD_PRELOAD": str(BIN.parent / "tests/bin/libshared_disk_shim.so"),
            "SHARED_DISK": str(self.disk),
            "SHARED_MAGIC": str(magic),
            "SHARED_MISUSE": str(self.misuse),
            "NODE_NAME": name,
        }
        return node

    def files(self, kind: str) -> list[Path]:
        found = (self.home / "store.sqlite.shared" / kind).rglob("*")
        return [path for path in found if path.is_file()]


@pytest.fixture
def cluster(cli: Shortlist) -> Iterator[Cluster]:
    made = Cluster(cli.folder)
    yield made
    assert not made.misuse.exists(), made.misuse.read_text()


def timings(node: Shortlist, groups: int, trials: int) -> Path:
    """Of each group."""
    rows = (f"k,Card,{n},{i % 2},{i + 1}\n" for n in range(groups) for i in range(trials))
    return node.write("t.csv", "".join(["kernel,device,problem.n,TILE,time_ms\n", *rows]))


def test_the_shim_catches_a_home_that_is_taken_for_a_local_one(cluster: Cluster) -> None:
    cluster.node("a", magic=0xEF53).error("status", status=1)
    assert "store.sqlite" in cluster.misuse.read_text()
    cluster.misuse.unlink()


def test_nodes_share_a_home_and_later_jobs_find_their_work(cluster: Cluster) -> None:
    a, b = cluster.node("a"), cluster.node("b")
    with a.daemon("--no-retrain") as daemon, b.daemon("--no-retrain"):
        assert "another daemon" in a.run(program="shortlistd", status=1).stderr
        with (
            a.background("tune", SCALE, "--json") as first,
            b.background("tune", SCALE, "--json") as second,
        ):
            answers = [result(first), result(second)]
        assert sorted(answer["origin"] for answer in answers) == ["cached", "measured"]
        assert a.stored_trials() == b.stored_trials() == 6
        assert len(cluster.files("trials")) == len(cluster.files("programs")) == 1

        with a.background(*SUGGEST, "--top-k", 9, "--strategy", "random") as search:
            assert search.stdin and search.stdout
            for _ in range(3):
                search.stdout.readline()
                print('{"time_ms": 1}', file=search.stdin, flush=True)
            search.stdout.readline()
            daemon.kill()

        later = cluster.node("c")
        assert later.stored_trials() == 9
        answer = later.json("tune", SCALE)
        assert (answer["origin"], answer["config"]) == ("cached", answers[0]["config"])
        later.json("store", "backup", cluster.disk / "backup.db")
        assert later.json("choices", "forget", "--all") == {"forgotten": 1}
        assert later.json("store", "prune", "--older-than", 0) == {"pruned": 9}
        assert (b.json("choices"), b.stored_trials()) == ([], 0)
    assert cluster.files("trials") == cluster.files("programs") == cluster.files("drafts") == []

    with b.daemon("--store", cluster.disk / "backup.db"):
        status = b.json("status")
        assert (status["layout"], status["trials"], status["choices"]) == ("shared", 9, 1)


def test_clients_find_their_own_nodes_daemon(cluster: Cluster) -> None:
    def python_asks(node: Shortlist) -> str:
        code = (
            "import shortlist._rpc as rpc; status = rpc.Connection().call('GetStatus', {});"
            "print(status['home'], status['store'])"
        )
        env = node.env | {"PYTHONPATH": str(PACKAGE)}
        return subprocess.check_output([sys.executable, "-c", code], env=env, text=True).strip()

    a, b = cluster.node("a", LUSTRE), cluster.node("b", LUSTRE)
    b.env["SHORTLIST_NODE_DIR"] = a.env["SHORTLIST_NODE_DIR"]
    with a.daemon("--store", "own.db"):
        assert python_asks(a) == f"{cluster.home} {a.folder}/own.db"
        assert python_asks(b) == f"{cluster.home} {cluster.home}/store.sqlite.shared"
        status = a.json("status")
        node_folder = Path(status["node_folder"])
        assert status["layout"] == "sqlite"
        assert (node_folder / "shortlistd.sock").is_socket()
        assert stat.S_IMODE(node_folder.parent.stat().st_mode) == 0o700
        assert f"on Lustre, so this node's socket and locks are in {node_folder}" in (
            a.run("doctor").stdout
        )
    assert "files that nodes share; the home is on Lustre" in b.run("status").stdout


def test_a_folder_that_others_can_reach_is_not_used(cluster: Cluster) -> None:
    a = cluster.node("a")
    own = a.folder / f"shortlist-{os.geteuid()}"
    own.mkdir()
    own.chmod(0o777)
    assert "SHORTLIST_NODE_DIR" in a.error("status", status=1)
    own.chmod(0o700)
    own.symlink_to(own.rename(a.folder / "elsewhere"))
    assert "SHORTLIST_NODE_DIR" in a.error("status", status=1)
    assert list(own.iterdir()) == []


def test_no_setting_is_needed(cluster: Cluster) -> None:
    a = cluster.node("a")
    del a.env["SHORTLIST_NODE_DIR"]
    a.env["TMPDIR"] = str(a.folder)
    node_folder = Path(a.json("status")["node_folder"])
    shutil.rmtree(node_folder)
    assert node_folder.parent == Path(f"/tmp/shortlist-{os.geteuid()}")


def test_a_kill_at_any_step_of_an_import_or_a_merge_leaves_all_or_nothing(cluster: Cluster) -> None:
    a = cluster.node("a")
    a.json("import", timings(a, 2, 2))
    start = shutil.copytree(cluster.home, cluster.folder / "start")
    file = timings(a, 2, 5)
    counts = []
    for step in range(1, 100):
        shutil.rmtree(cluster.home)
        shutil.copytree(start, cluster.home)
        a.env["KILL_AT"] = str(step)
        with a.background("import", file) as process:
            process.communicate()
        counts.append(cluster.node("b").stored_trials())
        if process.returncode == 0:
            break
    assert counts == sorted(counts) and set(counts) == {4, 10} and counts.count(10) > 5


def test_a_released_store_opens_whole_with_its_log(cluster: Cluster) -> None:
    a = cluster.node("a")
    cluster.home.mkdir()
    live = shutil.copyfile(RELEASED / "trained-1.sqlite", a.folder / "live")
    with contextlib.closing(sqlite3.connect(live, isolation_level=None)) as store:
        # As a killed daemon leaves it, with its last changes in the log alone.
        store.executescript(
            "PRAGMA journal_mode = WAL; CREATE TEMP TABLE kept AS SELECT * FROM choices; "
            "DELETE FROM choices; PRAGMA wal_checkpoint(TRUNCATE); "
            "INSERT INTO choices SELECT * FROM kept"
        )
        for suffix in ("", "-wal", "-shm"):
            shutil.copyfile(f"{live}{suffix}", cluster.home / f"store.sqlite{suffix}")
    before = {file: file.read_bytes() for file in cluster.home.iterdir()}
    b = cluster.node("b")
    with a.background("models", "--json") as first, b.background("models", "--json") as second:
        assert len(result(first)) == len(result(second)) == 2
    expect_the_trained_store(a)
    assert {file: file.read_bytes() for file in before} == before

    a.json("choices", "forget", "--all")
    (cluster.home / "store.sqlite").touch()
    status = b.json("status")
    assert (status["choices"], status["model"]["version"]) == (0, 0)


def test_damage_is_reported_and_left_alone(cluster: Cluster) -> None:
    a = cluster.node("a")
    a.json("import", timings(a, 1, 8))
    (file,) = cluster.files("trials")
    sound = file.read_bytes()
    for contents in (sound[:-8], sound[:20] + b"!" + sound[21:]):
        file.write_bytes(contents)
        assert f"{file} is damaged" in a.error("store", "prune", "--older-than", 0, status=1)
        assert file.read_bytes() == contents
    old = cluster.home / "store.sqlite"
    old.write_text("no database" * 100)
    assert f"{old} is damaged" in a.error("status", status=1)


def test_trials_wait_in_the_home_while_a_database_is_away(
    cluster: Cluster, database: Postgres
) -> None:
    a = cluster.node("a")
    a.json("import", timings(a, 1, 2))
    assert a.json("store", "move", database.url)["trials"] == 2
    a.configure(f"store = '{database.url}'")
    database.stop()
    for name in "ab":
        cluster.node(name).run(*SUGGEST, "--top-k", 3, stdin='{"time_ms": 1}\n' * 3)
        shutil.rmtree(cluster.folder / name)
    database.start()
    assert cluster.node("c").stored_trials() == 8
    assert database.query("SELECT count(*) FROM shortlist.trials") == "8"
    assert list(cluster.home.glob("postgresql/*/outbox*/trials/*/*")) == []
