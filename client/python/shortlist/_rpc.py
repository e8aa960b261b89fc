"""The daemon's calls by name. Records are dicts in protobuf's JSON mapping.

So they have the field names of the .proto files, 64-bit integers arrive as text, enums are names,
and a field that holds its default is left out.
"""

import json
from pathlib import Path
from typing import Any

from . import _native
from ._errors import BadInputError, Error

Record = dict[str, Any]

PROGRAMS = Path(__file__).parent / "_bundle/bin"


def parse(text: str) -> Record:
    record: Record = json.loads(text)
    return record


class Stream:
    """A call that is under way. It is for one thread at a time."""

    def __init__(self, call: "_native.Call") -> None:
        self._call: _native.Call | None = call

    def send(self, request: Record) -> None:
        if self._call is None:
            raise BadInputError("the call has been closed")
        _native.send(self._call, json.dumps(request))

    def receive(self) -> Record | None:
        """None once the call has ended."""
        text = None if self._call is None else _native.receive(self._call)
        return None if text is None else parse(text)

    def close(self) -> None:
        """Cancels the call, unless it has ended."""
        self._call = None

    def __enter__(self) -> "Stream":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Connection:
    """To the daemon at `server`, else at SHORTLIST_SERVER, else in SHORTLIST_HOME.

    If none is named or running, a call starts one that lasts as long as this process. It is safe to
    share among threads, and connects anew for each call. Ctrl-C cancels a call.
    """

    def __init__(self, server: str | None = None, start_daemon: bool = True) -> None:
        program = bytes(PROGRAMS / "shortlistd") if start_daemon else b""
        self.endpoint = _native.find_endpoint(server or "", program)

    def stream(self, method: str, request: Record) -> Stream:
        stream = Stream(_native.start_call(self.endpoint, method))
        stream.send(request)
        return stream

    def call(self, method: str, request: Record) -> Record:
        """The last response, which for most calls is the only one."""
        with self.stream(method, request) as stream:
            responses = list(iter(stream.receive, None))
        if not responses:
            raise Error("the daemon ended the call without an answer")
        return responses[-1]


def load_spec(toml: str) -> Record:
    return parse(_native.load_spec(toml))


def cuda_device(ordinal: int) -> Record:
    """The profile of one of this process's devices."""
    return parse(_native.cuda_device(ordinal))
