"""Finds the daemon, and makes its calls."""

import contextlib
import os
import secrets
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

import grpc
from google.protobuf.message import Message

from ._errors import BadInputError, Error, UnavailableError

Response = TypeVar("Response", bound=Message)

_LONGEST_SOCKET_PATH = 107
_PROCESS_TAG = secrets.token_hex(8)
_OPTIONS = [
    ("grpc.max_receive_message_length", 64 << 20),
    ("grpc.max_send_message_length", 64 << 20),
    ("grpc.enable_http_proxy", 0),
    ("grpc.enable_retries", 0),
    # A new channel must not inherit the wait that an old one is in after a failure.
    ("grpc.use_local_subchannel_pool", 1),
    # A daemon that has frozen must not hold a call for ever.
    ("grpc.keepalive_time_ms", 10_000),
    ("grpc.keepalive_timeout_ms", 20_000),
    # Newer versions of gRPC go by this one.
    ("grpc.http2.ping_timeout_ms", 20_000),
    ("grpc.http2.max_pings_without_data", 0),
]


def _home() -> Path:
    if home := os.environ.get("SHORTLIST_HOME"):
        return Path(home).absolute()
    data = Path(os.environ.get("XDG_DATA_HOME", ""))
    return (data if data.is_absolute() else Path.home() / ".local/share") / "shortlist"


def _named_file(variable: str) -> bytes | None:
    file = os.environ.get(variable)
    try:
        return Path(file).read_text(encoding="utf-8-sig").encode() if file else None
    except (OSError, UnicodeError) as error:
        raise BadInputError(f"{variable} names a file that cannot be read: {error}") from None


def _serialize(message: Message) -> bytes:
    return message.SerializeToString()


class Calls:
    """The calls on one connection. `method` is a name in service.proto."""

    def __init__(self, channel: grpc.Channel, headers: tuple[tuple[str, str], ...]) -> None:
        self._channel = channel
        self._headers = headers

    def ask(
        self, method: str, request: Message, answer: type[Response], timeout: float | None = None
    ) -> Response:
        (response,) = self.stream(method, iter([request]), answer, timeout)
        return response

    def stream(
        self,
        method: str,
        requests: Iterator[Message],
        answer: type[Response],
        timeout: float | None = None,
    ) -> Generator[Response, None, None]:
        """Every shape of call is this one on the wire. Closing the generator cancels it."""
        parse: Callable[[bytes], Response] = answer.FromString
        start = self._channel.stream_stream(f"/shortlist.v1.Tuner/{method}", _serialize, parse)
        call = start(requests, timeout=timeout, metadata=self._headers)
        try:
            yield from call
        finally:
            call.cancel()


class Daemon:
    def __init__(self, server: str | None) -> None:
        self._address = server or os.environ.get("SHORTLIST_SERVER", "")
        self._home = _home()
        self._headers: tuple[tuple[str, str], ...] = (("shortlist-client", _PROCESS_TAG),)
        if token := _named_file("SHORTLIST_TOKEN_FILE"):
            self._headers += (("authorization", f"Bearer {token.decode().strip()}"),)
        self._credentials = None
        if self._address and not self._address.startswith("unix:"):
            key, chain = _named_file("SHORTLIST_KEY_FILE"), _named_file("SHORTLIST_CERT_FILE")
            if (key is None) != (chain is None):
                raise BadInputError("set both SHORTLIST_CERT_FILE and SHORTLIST_KEY_FILE")
            authority = _named_file("SHORTLIST_CA_FILE")
            self._credentials = grpc.ssl_channel_credentials(authority, key, chain)

    @contextlib.contextmanager
    def connect(self) -> Iterator[Calls]:
        """A new connection, within which gRPC's errors become ours."""
        with contextlib.ExitStack() as stack:
            socket = self._home / "shortlistd.sock"
            if len(bytes(socket)) > _LONGEST_SOCKET_PATH and self._home.is_dir():
                folder = os.open(self._home, os.O_PATH)
                stack.callback(os.close, folder)
                socket = Path(f"/proc/self/fd/{folder}") / socket.name
            address = self._address or "unix:" + quote(bytes(socket))
            channel = stack.enter_context(
                grpc.secure_channel(address, self._credentials, _OPTIONS)
                if self._credentials
                else grpc.insecure_channel(address, _OPTIONS)
            )
            try:
                yield Calls(channel, self._headers)
            except grpc.RpcError as error:
                raise self._convert(error.code(), error.details() or "") from None

    def _convert(self, code: grpc.StatusCode, details: str) -> Error:
        codes = grpc.StatusCode
        if code == codes.INVALID_ARGUMENT:
            return BadInputError(details)
        if code in (codes.UNAVAILABLE, codes.CANCELLED):
            return UnavailableError(
                f"no daemon answers at {self._address or self._home}: start shortlistd, or set "
                f"SHORTLIST_SERVER to the address of one that is running ({details})"
            )
        if code in (codes.DEADLINE_EXCEEDED, codes.RESOURCE_EXHAUSTED, codes.DATA_LOSS):
            return UnavailableError(details)
        return Error(details)
