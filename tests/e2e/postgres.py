"""A PostgreSQL server of a test's own, on a unix socket. As a script: start|stop FOLDER."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

PROGRAMS = max(Path("/usr/lib/postgresql").glob("*/bin"))


class Postgres:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.url = f"postgresql:///postgres?host={folder}&user=postgres"

    def _run(self, program: str, *words: str | Path) -> str:
        # The server refuses to run as root.
        user = "postgres" if os.getuid() == 0 else None
        return subprocess.check_output([PROGRAMS / program, *words], user=user, cwd="/", text=True)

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


if __name__ == "__main__":
    {"start": Postgres.start, "stop": Postgres.stop}[sys.argv[1]](Postgres(Path(sys.argv[2])))
