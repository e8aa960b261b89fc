"""Checks that each folder includes only the layers below it, and no forbidden library."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# Each module's folders, from the bottom up.
LAYERS = {
    "kernels": ["base", "expression", "spec", "space", "program", "device", "cuda", "analysis"],
    "model": ["features", "cost_model", "gp", "search", "training"],
    "datasets": ["store", "postgres", "formats"],
    "server": ["base", "worker", "storage", "devices", "measure", "jobs", "rpc", "daemon"],
    "client": ["include", "transport", "core", "opencl", "cuda", "c", "python", "cli", "examples"],
}
# The other modules that a folder, or anything in it, may include.
USES = {
    "model": ["kernels"],
    "datasets": ["kernels"],
    "server": ["kernels", "model", "datasets"],
    "client": ["kernels"],
    "client/cli": ["datasets"],
}
# The only folders that may include a library's headers.
LIBRARIES = {
    "CL/": ["kernels/device", "server/worker", "client"],
    "grpcpp/": ["server/rpc", "client/transport"],
    "xgboost/": ["model/cost_model"],
    "Eigen/": ["model"],
    "sqlite3.h": ["datasets/store"],
    "libpq": ["datasets/postgres"],
}


def may_include(file: Path, header: str) -> bool:
    for prefix, folders in LIBRARIES.items():
        if header.startswith(prefix):
            return any(file.is_relative_to(folder) for folder in folders)
    module, layer, *_ = [*header.split("/"), ""]
    if module not in LAYERS:
        return True
    if module != file.parts[0]:
        return any(file.is_relative_to(user) and module in used for user, used in USES.items())
    layers = LAYERS[module]
    return layer in layers[: layers.index(file.parts[1]) + 1]


def faults() -> Iterator[str]:
    for module, layers in LAYERS.items():
        for path in sorted((ROOT / module).rglob("*")):
            file = path.relative_to(ROOT)
            if file.suffix not in {".h", ".cpp"} or file.is_relative_to("datasets/corpus"):
                continue
            if file.parts[1] not in layers:
                yield f"{file} is in no layer"
                continue
            for header in re.findall(r'^#include ["<](.+)[">]', path.read_text(), re.MULTILINE):
                if not may_include(file, header):
                    yield f"{file} may not include {header}"


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
