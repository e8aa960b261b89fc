"""The C++ client. Records pass as text, in protobuf's JSON mapping."""

from collections.abc import Callable, Sequence
from typing import Any, NewType

from ._kernel import Layout
from ._queues import Handle, Queue

VERSION: str

Endpoint = NewType("Endpoint", object)
Call = NewType("Call", object)
Client = NewType("Client", object)
Definition = NewType("Definition", object)
Tuned = NewType("Tuned", object)
Memory = NewType("Memory", object)

# calls.cpp
def find_endpoint(server: str, daemon_program: bytes, /) -> Endpoint: ...
def start_call(endpoint: Endpoint, method: str, /) -> Call:
    """Dropping the call cancels it."""

def send(call: Call, request: str, /) -> None: ...
def receive(call: Call, /) -> str | None: ...
def load_spec(toml: str, /) -> str: ...
def cuda_device(ordinal: int, /) -> str: ...
def describe_proto(path: str, /) -> bytes: ...

# tuning.cpp
def define_kernel(spec: str, blobs: dict[str, bytes], /) -> Definition:
    """The blobs are not copied."""

def load_kernel(name_or_file: bytes, may_be_built_in: bool, /) -> Definition: ...
def make_client(endpoint: Endpoint, /) -> Client: ...
def aim(endpoint: Endpoint, queue: Handle, kernel: Definition, with_data: bool, /) -> str:
    """A Target with the daemon's own entry of the device. `with_data` uploads the blobs."""

def tune(
    client: Client,
    queue: Handle,
    kernel: Definition,
    request: str,
    background: bool,
    deadline_seconds: float | None,
    on_event: Callable[[str], object],
    /,
) -> Tuned: ...

# launcher.cpp
class Launcher:
    def __init__(self, tuned: Tuned, layouts: tuple[Layout, ...] | None, /) -> None: ...
    def __call__(
        self,
        queue: Queue,
        /,
        *arguments: object,
        wait_for: Sequence[Any] | None = None,
        **scalars: object,
    ) -> Any: ...  # noqa: ANN401

def plan_choice(plan: Launcher, /) -> str: ...
def plan_notes(plan: Launcher, /) -> list[str]: ...
def plan_trials(plan: Launcher, /) -> list[str]: ...
def wait_for_tuning(plan: Launcher, seconds: float, /) -> bool: ...

# cuda.cpp
def copy_to_cuda(stream: Handle, data: bytes, /) -> tuple[Memory, int]:
    """New memory, and its address."""

def copy_from_cuda(memory: Memory, /) -> bytes: ...
def order_streams(first: int, then: Handle, /) -> None: ...
def read_dlpack(capsule: object, /) -> tuple[int, str, tuple[int, ...], tuple[int, ...] | None]:
    """The address, the dtype, the shape, and the strides in elements."""
