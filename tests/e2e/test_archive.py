import json
import subprocess
from pathlib import Path

from harness import Shortlist

ROOT = Path(__file__).parents[2]


def test_the_archive_tunes_from_anywhere_with_its_own_libraries(cli: Shortlist) -> None:
    archive = cli.folder / "shortlist.tar.gz"
    subprocess.run([ROOT / "scripts/package", archive], check=True)
    assert archive.stat().st_size < 25e6
    subprocess.run(["tar", "-xzf", archive], cwd=cli.folder, check=True)
    top = (cli.folder / "shortlist").rename(cli.folder / "moved here")

    libraries = subprocess.check_output(["ldd", top / "bin/shortlistd"], text=True).splitlines()
    outside = {line.split(".")[0].strip() for line in libraries if "=> /" in line}
    outside -= {line.split(".")[0].strip() for line in libraries if str(top) in line}
    assert outside <= {"libc", "libm", "libgcc_s", "libstdc++", "libdl", "libpthread", "librt"}

    def run(*words: str) -> dict:
        command = [top / "bin/shortlist", *words, "--json"]
        return json.loads(subprocess.check_output(command, env=cli.env))

    assert "gemm" in run("status")["model"]["kernels"]
    assert run("tune", "nbody", "--problem", "n=50", "--top-k", "1")["origin"] == "measured"
