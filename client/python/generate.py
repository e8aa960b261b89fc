"""Generates shortlist.v1 from the .proto files. It is the wheel's build hook, and a script."""

from importlib.metadata import version
from pathlib import Path
from subprocess import run
from sys import executable
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

HERE = Path(__file__).resolve().parent
PROTO = HERE.parents[1] / "proto"
PROTOBUF = f"protobuf>={version('protobuf')}"


def generate() -> None:
    options = [f"-I{PROTO}", f"--python_out={HERE}", f"--pyi_out={HERE}"]
    files = sorted(PROTO.glob("shortlist/v1/*.proto"))
    run([executable, "-m", "grpc_tools.protoc", *options, *files], check=True)
    (HERE / "shortlist/v1/__init__.py").touch()


class Hook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        generate()
        build_data["dependencies"].append(PROTOBUF)


if __name__ == "__main__":
    generate()
