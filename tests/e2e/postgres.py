"""A PostgreSQL server of a test's own, on a unix socket. As a script: start|stop FOLDER."""

import os
import shutil
import subprocess
import sys
from pathlib import Path


class Postgres:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.url = f"postgresql:///postgres?host={folder}&user=postgres"

    def _run(self, program: str, *words: str | Path, stdin: str = "") -> str:
        # The server refuses to run as root.
        user = "postgres" if os.getuid() == 0 else None
        command = [max(Path("/usr/lib/postgresql").glob("*/bin")) / program, *words]
        return subprocess.check_output(command, user=user, cwd="/", text=True, input=stdin)

    def start(self) -> None:
        data = self.folder / "data"
        if not data.exists():
            if os.getuid() == 0:
                shutil.chown(self.folder, "postgres")
            self._run("initdb", "--no-sync", "--auth=trust", "--username=postgres", data)
        options = f"-c listen_addresses= -k {self.folder}"
        self._run("pg_ctl", "start", "-D", data, "-l", self.folder / "log", "-o", options)

    def stop(self) -> None:
        """As a crash would."""
        if (self.folder / "data/postmaster.pid").exists():
            self._run("pg_ctl", "stop", "-D", self.folder / "data", "--mode=immediate")

    def query(self, sql: str) -> str:
        return self._run("psql", "-XAtc", sql, self.url).strip()

    def restore(self, dump: Path) -> None:
        self._run("psql", "-Xq", "--set=ON_ERROR_STOP=1", self.url, stdin=dump.read_text())


if __name__ == "__main__":
    {"start": Postgres.start, "stop": Postgres.stop}[sys.argv[1]](Postgres(Path(sys.argv[2])))
