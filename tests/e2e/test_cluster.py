"""Nodes that share a PostgreSQL database."""

import os
import subprocess

from harness import BIN, ROOT, SCALE, SPECS, Shortlist, result, wait_until
from postgres import Postgres


def node(cli: Shortlist, name: str, database: Postgres) -> Shortlist:
    (cli.folder / name).mkdir()
    made = Shortlist(cli.folder / name)
    made.configure(f"store = '{database.url}'\nretrain = false")
    return made


def test_one_node_tunes_and_trains_for_all(cli: Shortlist, database: Postgres) -> None:
    a, b = node(cli, "a", database), node(cli, "b", database)
    with a.daemon(), b.daemon():
        with (
            a.background("tune", SCALE, "--json") as first,
            b.background("tune", SCALE, "--json") as second,
        ):
            answers = [result(first), result(second)]
        assert sorted(answer["origin"] for answer in answers) == ["cached", "measured"]
        assert answers[0]["config"] == answers[1]["config"]
        assert a.stored_trials() == b.stored_trials() == 6

        with a.background("train", "--json") as training:
            wait_until(lambda: "advisory" in database.query("SELECT locktype FROM pg_locks"))
            assert "another node is training" in b.error("train", status=1)
            assert result(training)["version"] == 1
        a.json("models", "activate", 1)
        wait_until(lambda: b.json("status")["model"]["version"] == 1)
        assert "scale" in b.json("status")["model"]["kernels"]


def test_a_node_tunes_on_without_the_database(cli: Shortlist, database: Postgres) -> None:
    a, b = node(cli, "a", database), node(cli, "b", database)
    with a.daemon():
        a.json("tune", SCALE)
        database.stop()
        assert a.json("tune", SCALE)["origin"] == "cached"
        assert a.json("tune", SCALE, "--problem", "n=64")["origin"] == "measured"
        assert a.json("status")["notes"]
    with a.daemon():
        assert a.json("tune", SCALE, "--problem", "n=96")["origin"] == "measured"
        database.start()
        wait_until(lambda: not a.json("status")["notes"])
        assert b.stored_trials() == 18
        assert b.json("tune", SCALE, "--problem", "n=64")["origin"] == "cached"


def test_a_sqlite_store_moves_in_and_a_backup_comes_out(cli: Shortlist, database: Postgres) -> None:
    assert "no store" in cli.error("store", "move", database.url)
    tuned = cli.json("tune", SCALE)
    assert cli.json("store", "move", database.url) == {"trials": 6, "choices": 1, "models": 0}
    assert cli.json("store", "move", database.url) == {"trials": 0, "choices": 0, "models": 0}
    other = node(cli, "other", database)
    answer = other.json("tune", SCALE)
    assert (answer["origin"], answer["config"]) == ("cached", tuned["config"])
    exported = cli.run("export", "--format", "csv").stdout
    assert other.run("export", "--format", "csv").stdout == exported
    other.json("store", "backup", cli.folder / "copy.db")
    with cli.daemon("--store", "copy.db"):
        assert cli.run("export", "--format", "csv").stdout == exported


def test_the_job_array_script_runs_its_shard(cli: Shortlist, database: Postgres) -> None:
    reader = node(cli, "reader", database)
    for task, stored in (("0", 3), ("1", 6), ("1", 6)):
        env = cli.env | {
            "PATH": f"{BIN}{os.pathsep}{cli.env['PATH']}",
            "SHORTLIST_STORE": database.url,
            "SLURM_SUBMIT_DIR": str(cli.folder),
            "SLURM_ARRAY_TASK_ID": task,
            "SLURM_ARRAY_TASK_COUNT": "2",
        }
        script = [ROOT / "scripts/collect.sbatch", SCALE, "--samples", "6"]
        subprocess.run(script, env=env, check=True)
        assert reader.stored_trials() == stored


def test_an_administrator_may_make_the_schema(cli: Shortlist, database: Postgres) -> None:
    database.query("CREATE USER tuner")
    cli.configure(f"store = '{database.url.replace('user=postgres', 'user=tuner')}'")
    assert "CREATE SCHEMA shortlist AUTHORIZATION tuner" in cli.error("status", status=1)
    database.query("CREATE SCHEMA shortlist")
    assert "GRANT USAGE, CREATE ON SCHEMA shortlist TO tuner" in cli.error("status", status=1)
    database.query("GRANT USAGE, CREATE ON SCHEMA shortlist TO tuner")
    assert cli.json("import", cli.write("t.csv", "T,time_ms\n1,2\n"))["imported"] == 1


def test_trials_go_in_batches_and_all_by_the_end(cli: Shortlist, database: Postgres) -> None:
    a = node(cli, "a", database)
    words = ("suggest", SPECS / "cuda.json", "--device-file", SPECS / "gpu.json", "--top-k", 9)
    with a.daemon():
        a.run(*words, "--strategy", "random", stdin='{"time_ms": 1}\n' * 9)
        counts = database.query("SELECT count(*), count(DISTINCT xmin::text) FROM shortlist.trials")
    trials, transactions = map(int, counts.split("|"))
    assert transactions < trials == 9
