import json
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Literal

from . import _native
from ._errors import BadInputError, DoubtWarning, Error, NotTunedWarning, UnavailableError
from ._kernel import Conditions, Kernel, Parameters, make_space
from ._plan import Plan
from ._progress import Progress
from ._queues import Queue, handle_of
from ._results import Model, Padding, Prediction, to_model, to_padding, to_prediction
from ._rpc import Connection, Record, parse
from ._search import Search
from ._values import Setting, to_real, to_records
from ._verification import first_to_pass, passes

Problem = Mapping[str, Setting]
Tunable = Kernel | str | os.PathLike[str]

# How the C++ client begins the note on a plan that it fell back to.
_NOT_TUNED = "not tuned: "


def _number(value: float | None, kind: Callable[[float], float | str]) -> float | str | None:
    """NumPy's numbers become Python's, which JSON takes."""
    return None if value is None else kind(value)


def _enumerator(option: str, value: str, known: tuple[str, ...]) -> str:
    if value not in known:
        raise BadInputError(f"{option} must be {' or '.join(map(repr, known))}, not {value!r}")
    return value.upper()


def _search(top_k: int | None, seconds: float | None, strategy: str, seed: int) -> Record:
    if top_k is not None and top_k < 1:
        raise BadInputError(f"top_k must be 1 or more, not {top_k}")
    budget = {"top_k": _number(top_k, int), "seconds": _number(seconds, to_real)}
    return {"budget": budget, "strategy": strategy, "seed": str(seed)}


class _Subject:
    """A kernel and a problem, on a queue's device."""

    def __init__(self, queue: Queue, kernel: Tunable, problem: Problem | None) -> None:
        self.queue, self.handle, self.kernel = queue, handle_of(queue), kernel
        self.problem = to_records(problem or {})
        if isinstance(kernel, Kernel):
            self.definition = kernel._define(self.handle.is_cuda)
        else:
            self.definition = _native.load_kernel(os.fsencode(kernel), isinstance(kernel, str))

    def target(self, daemon: Connection, with_data: bool) -> Record:
        aimed = _native.aim(daemon.endpoint, self.handle, self.definition, with_data)
        return parse(aimed) | {"problem": self.problem}

    def tune(
        self,
        client: "_native.Client",
        request: Record,
        background: bool,
        deadline_seconds: float | None,
        progress: Progress,
    ) -> Plan:
        text = json.dumps(request | {"target": request["target"] | {"problem": self.problem}})
        tuned = _native.tune(
            client,
            self.handle,
            self.definition,
            text,
            background,
            deadline_seconds,
            lambda event: progress.add(parse(event)),
        )
        if not isinstance(self.kernel, Kernel):
            return Plan(tuned, None)
        plan = Plan(tuned, self.kernel._layouts)
        plan._unmarked_arrays = self.kernel._unmarked_arrays
        return plan


class Client:
    """A link to the daemon at `server`, else at SHORTLIST_SERVER, else in SHORTLIST_HOME.

    If none is named or running it starts one, which lasts as long as this process. It is safe to
    share among threads, and Ctrl-C ends any of its calls.
    """

    def __init__(self, server: str | None = None, *, start_daemon: bool = True) -> None:
        self._daemon = Connection(server, start_daemon)
        self._client = _native.make_client(self._daemon.endpoint)

    def tune(
        self,
        queue: Queue,
        kernel: Tunable,
        problem: Problem | None = None,
        *,
        top_k: int | None = None,
        seconds: float | None = None,
        automatic: bool = False,
        strategy: str = "guided",
        seed: int = 0,
        expected_launches: int | None = None,
        cache: Literal["warm", "cold"] = "warm",
        objective: Literal["time", "energy"] = "time",
        all_devices: bool = False,
        force: bool = False,
        background: bool = False,
        fallback: bool = True,
        progress: bool | None = None,
        deadline_seconds: float | None = None,
        trial_timeout_seconds: float | None = None,
        compile_timeout_seconds: float | None = None,
        worker_memory_mib: int | None = None,
    ) -> Plan:
        """The remembered or stored choice for the device, or else one measured now.

        `queue` is a PyOpenCL queue or a CUDA stream, and `kernel` may be a built-in's name or a
        spec's path. With `background` the plan comes at once, and switches to the measured choice
        when that is ready. Where nothing can be measured the plan runs the default config, unless
        `fallback` is false. `progress` is shown on a terminal and in a notebook unless it is given.
        The other options are those of `shortlist tune`.
        """
        search = _search(top_k, seconds, strategy, seed)
        search["budget"]["automatic"] = bool(automatic)
        search["expected_launches"] = _number(expected_launches, int)
        search["objective"] = _enumerator("objective", objective, ("time", "energy"))
        limits = {
            "compile_seconds": _number(compile_timeout_seconds, to_real),
            "trial_seconds": _number(trial_timeout_seconds, to_real),
            "worker_memory_mib": _number(worker_memory_mib, int),
        }
        request = {
            "target": {"cache": _enumerator("cache", cache, ("warm", "cold"))},
            "search": search,
            "limits": limits,
            "force": bool(force),
            "all_devices": bool(all_devices),
        }
        subject = _Subject(queue, kernel, problem)
        with Progress(progress) as shown:
            if not isinstance(kernel, Kernel) or kernel._verify is None:
                while True:
                    try:
                        plan = subject.tune(
                            self._client, request, background, deadline_seconds, shown
                        )
                        break
                    except Error as error:
                        if not (isinstance(kernel, Kernel) and kernel._allow_write(str(error))):
                            raise
                        subject = _Subject(queue, kernel, problem)
            elif background:
                raise BadInputError("a kernel with `verify` cannot be tuned in the background")
            else:
                plan = self._tune_verified(subject, kernel, request, deadline_seconds, shown)

        choice = plan._choice()
        if choice["origin"] == "DEFAULT" and not background:
            why = next((note for note in plan.notes if note.startswith(_NOT_TUNED)), _NOT_TUNED)
            if not fallback:
                raise UnavailableError(why.removeprefix(_NOT_TUNED))
            warnings.warn(f"{choice['kernel']} is {why}", NotTunedWarning, stacklevel=2)
        for doubt in plan.doubts:
            warnings.warn(f"{choice['kernel']}: {doubt}", DoubtWarning, stacklevel=2)
        return plan

    def _tune_verified(
        self,
        subject: _Subject,
        kernel: Kernel,
        request: Record,
        deadline_seconds: float | None,
        shown: Progress,
    ) -> Plan:
        def tune(force: bool) -> Plan:
            # One that remembers nothing, since the choice may have changed.
            client = _native.make_client(self._daemon.endpoint)
            plan = subject.tune(client, request | {"force": force}, False, deadline_seconds, shown)
            plan._is_verified = True
            return plan

        def pin(config: Record) -> Plan:
            goal = {key: request["search"][key] for key in ("expected_launches", "objective")}
            target = subject.target(self._daemon, True) | request["target"]
            pinning = {"target": target, "config": config, "limits": request["limits"]}
            self._daemon.call("Pin", pinning | goal)
            return tune(force=False)

        def test(plan: Plan) -> bool:
            return passes(plan, subject.queue, kernel)

        if test(plan := tune(request["force"])):
            return plan
        # The stored choice may have been another function's.
        if plan.origin == "cached" and test(plan := tune(force=True)):
            return plan
        return first_to_pass(plan, pin, test)

    def predict(
        self, queue: Queue, kernel: Tunable, problem: Problem | None = None, *, top_k: int = 10
    ) -> list[Prediction]:
        """The model's best configs for the device, best first. It benchmarks nothing."""
        target = _Subject(queue, kernel, problem).target(self._daemon, with_data=False)
        response = self._daemon.call("Predict", {"target": target, "top_k": int(top_k)})
        return [to_prediction(record) for record in response.get("shortlist", [])]

    def pad(
        self,
        routines: Sequence[tuple[Queue, Tunable, Problem]],
        *,
        top_k: int | None = None,
        seconds: float | None = None,
        progress: bool | None = None,
    ) -> Padding:
        """Measures which padding to allocate with, as one compromise for all the routines.

        Each routine's problem leaves out the leading dimensions.
        """
        targets = [_Subject(*routine).target(self._daemon, with_data=True) for routine in routines]
        request = {"targets": targets, "search": _search(top_k, seconds, "guided", 0)}
        with Progress(progress) as shown, self._daemon.stream("Pad", request) as stream:
            for event in iter(stream.receive, None):
                if event and "advice" in event:
                    return to_padding(event["advice"])
                shown.add(event or {})
        raise UnavailableError("the daemon ended the call without an answer")

    def train(self) -> Model:
        """Has the daemon learn from the shipped timings and all that it has measured."""
        return to_model(self._daemon.call("Train", {})["model"])

    def search(
        self,
        name: str,
        parameters: Parameters,
        *,
        conditions: Conditions = (),
        problem: Problem | None = None,
        device: str | None = None,
        top_k: int | None = None,
        seconds: float | None = None,
        strategy: str = "guided",
        seed: int = 0,
        store: bool = True,
    ) -> Search:
        """A search over anything that the caller can time. `device` names what it runs on."""
        spec = make_space(name, parameters, conditions, problem or {})
        spec["cannot_run"] = "it has no source: its caller did the timing"
        target = {"spec": spec} | ({} if device is None else {"device_profile": {"name": device}})
        search = _search(top_k, seconds, strategy, seed)
        start = {"target": target, "search": search, "no_store": not store}
        return Search(self._daemon.stream("Suggest", {"start": start}))
