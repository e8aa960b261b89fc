import time
from collections.abc import Mapping, Sequence

import pyopencl as cl

from ._daemon import Calls, Daemon
from ._errors import BadInputError, Error, UnavailableError
from ._kernel import Kernel, Parameters, make_space
from ._memory import Memory
from ._plan import Answer, Plan
from ._search import Search
from ._values import Setting, to_records
from .v1 import calls_pb2, choice_pb2, device_pb2, model_pb2

_CHUNK_BYTES = 1 << 20


def _pci_bus(device: cl.Device) -> int | None:
    if "cl_nv_device_attribute_query" in device.extensions:
        return device.pci_bus_id_nv
    return device.topology_amd.bus if "cl_amd_device_attribute_query" in device.extensions else None


def _match_device(own: cl.Device, devices: Sequence[device_pb2.Device]) -> device_pb2.Device:
    names = {own.name.strip()}
    if "cl_amd_device_attribute_query" in own.extensions:
        names.add(own.board_name_amd)
    bus = _pci_bus(own)

    def likeness(device: device_pb2.Device) -> tuple[bool, bool]:
        on_bus = bus is not None and f":{bus:02x}:" in device.pci_address
        return device.driver == own.driver_version, on_bus

    if alike := [device for device in devices if device.name in names]:
        return max(alike, key=likeness)
    raise BadInputError(
        f"the daemon does not have the queue's device, {own.name}, but only "
        f"{[device.name for device in devices]}: run shortlistd on this node, with the same drivers"
    )


def _send_blobs(calls: Calls, blobs: Mapping[str, bytes], timeout: float | None) -> None:
    wanted = calls_pb2.FindBlobsRequest(blobs=list(blobs))
    for name in calls.ask("FindBlobs", wanted, calls_pb2.FindBlobsResponse, timeout).missing:
        data = blobs[name]
        chunks = (
            calls_pb2.UploadRequest(chunk=data[start : start + _CHUNK_BYTES])
            for start in range(0, len(data), _CHUNK_BYTES)
        )
        list(calls.stream("Upload", chunks, calls_pb2.UploadResponse, timeout))


def _search(top_k: int | None, seconds: float | None, strategy: str, seed: int) -> model_pb2.Search:
    if top_k is not None and top_k < 1:
        raise BadInputError(f"top_k must be 1 or more, not {top_k}")
    budget = choice_pb2.Budget(top_k=top_k, seconds=seconds)
    return model_pb2.Search(budget=budget, strategy=strategy, seed=seed)


class Client:
    """A link to the daemon at `server`, else at SHORTLIST_SERVER, else in SHORTLIST_HOME.

    It is safe to share among threads, and connects anew for each job.
    """

    def __init__(self, server: str | None = None) -> None:
        self._daemon = Daemon(server)
        self._memory = Memory()

    def tune(
        self,
        queue: cl.CommandQueue,
        kernel: Kernel | str,
        problem: Mapping[str, Setting] | None = None,
        *,
        top_k: int | None = None,
        seconds: float | None = None,
        strategy: str = "guided",
        seed: int = 0,
        force: bool = False,
        deadline_seconds: float | None = None,
        trial_timeout_seconds: float | None = None,
        compile_timeout_seconds: float | None = None,
        worker_memory_mib: int | None = None,
    ) -> Plan:
        """The remembered or stored choice for the queue's device, or else one measured now.

        `kernel` may be a built-in's name. The options are those of `shortlist tune`.
        """
        request = calls_pb2.TuneRequest(
            target=calls_pb2.Target(problem=to_records(problem or {})),
            search=_search(top_k, seconds, strategy, seed),
            limits=calls_pb2.Limits(
                compile_seconds=compile_timeout_seconds,
                trial_seconds=trial_timeout_seconds,
                worker_memory_mib=worker_memory_mib,
            ),
            force=force,
        )
        blobs: Mapping[str, bytes] = {}
        built_in = isinstance(kernel, str)
        if isinstance(kernel, str):
            request.target.built_in = kernel
        else:
            request.target.spec.CopyFrom(kernel._spec)
            blobs = kernel._blobs
        asked = (m.SerializeToString(deterministic=True) for m in (request.target, request.search))
        key = (queue.context, queue.device, deadline_seconds, *asked)
        known = self._memory.recall(key)
        if known and not force:
            return Plan(queue, known, built_in)
        try:
            answer = self._ask(queue, request, blobs, deadline_seconds)
        except UnavailableError as error:
            if not known:
                raise
            return Plan(
                queue, known._replace(notes=(*known.notes, f"not tuned: {error}")), built_in
            )
        if answer.choice.HasField("time_ms"):
            self._memory.remember(key, answer._replace(origin="cached"))
        return Plan(queue, answer, built_in)

    def _ask(
        self,
        queue: cl.CommandQueue,
        request: calls_pb2.TuneRequest,
        blobs: Mapping[str, bytes],
        deadline_seconds: float | None,
    ) -> Answer:
        start = time.monotonic()

        def left() -> float | None:
            return None if deadline_seconds is None else deadline_seconds + start - time.monotonic()

        with self._daemon.connect() as calls:
            quick = calls_pb2.ListDevicesRequest(skip_probe=True)
            listed = calls.ask("ListDevices", quick, calls_pb2.ListDevicesResponse, left())
            device = _match_device(queue.device, listed.devices)
            request.target.device_selector = str(device.index)
            if blobs:
                _send_blobs(calls, blobs, left())
            events = list(calls.stream("Tune", iter([request]), calls_pb2.TuneResponse, left()))
        if not events or not events[-1].HasField("choice"):
            raise Error("the daemon ended the call without an answer")
        choice, notes = events[-1].choice, [event.note for event in events if event.note]
        if device.driver != queue.device.driver_version:
            # A driver need not notice that a binary is another's.
            choice.plan.program.ClearField("binary")
            notes.append(f"the daemon tuned with another driver, {device.driver}")
        return Answer.build(queue, choice, notes)

    def search(
        self,
        name: str,
        parameters: Parameters,
        *,
        conditions: Sequence[str] = (),
        problem: Mapping[str, Setting] | None = None,
        device: str | None = None,
        top_k: int | None = None,
        seconds: float | None = None,
        strategy: str = "guided",
        seed: int = 0,
        store: bool = True,
    ) -> Search:
        """A search over anything that the caller can time. `device` names what it runs on."""
        spec = make_space(name, parameters, conditions, problem or {})
        spec.cannot_run = "it has no source: its caller did the timing"
        profile = None if device is None else device_pb2.Device(name=device)
        start = calls_pb2.SuggestRequest.Start(
            target=calls_pb2.Target(spec=spec, device_profile=profile),
            search=_search(top_k, seconds, strategy, seed),
            no_store=not store,
        )
        return Search(self._daemon, start)
