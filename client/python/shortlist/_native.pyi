"""The C++ client. Records pass as text, in protobuf's JSON mapping."""

from typing import NewType

VERSION: str

Endpoint = NewType("Endpoint", object)
Call = NewType("Call", object)

def find_endpoint(server: str, daemon_program: bytes, /) -> Endpoint: ...
def start_call(endpoint: Endpoint, method: str, /) -> Call:
    """Dropping the call cancels it."""

def send(call: Call, request: str, /) -> None: ...
def receive(call: Call, /) -> str | None: ...
def load_spec(toml: str, /) -> str: ...
def cuda_device(ordinal: int, /) -> str: ...
