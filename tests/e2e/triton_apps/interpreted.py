"""Tests that run under TRITON_INTERPRET=1, with a daemon. Times are made up by `do_bench`."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import stand_in  # noqa: F401

# isort: split
import numpy
import pytest
import torch
import triton
import triton.language as tl
from triton import Config

import shortlist

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning:shortlist")
BLOCKS = [16, 32, 64, 128]
NAMES = itertools.count()


@triton.jit
def scale(x, y, n, BLOCK: tl.constexpr, FAULT: tl.constexpr = None):
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = places < (n - 1 if FAULT == "tail" else n)
    tl.store(y + places, tl.load(x + places, inside) * (3.01 if FAULT == "close" else 3), inside)
    if FAULT == "input":
        tl.store(x, 7.0)


@triton.jit
def accumulate(x, y, n, BLOCK: tl.constexpr):
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.atomic_add(y, tl.sum(tl.load(x + places, places < n, 0.0)))


class Tuned:
    """A kernel, under a name of its own unless it is given one. Larger blocks are faster."""

    def __init__(
        self,
        configs: Any,
        kernel: Any = scale,
        cost: Callable[[dict[str, Any]], float] = lambda args: 1 / args["BLOCK"],
        name: str = "",
        **options: Any,
    ) -> None:
        self.launches: list[dict[str, Any]] = []
        self.timed: list[dict[str, Any]] = []
        self.name = name or f"kernel{next(NAMES)}"
        jitted = type("Named", (type(kernel),), {"__name__": self.name})(kernel.fn)
        jitted.__class__ = type("Seen", (type(jitted),), {"run": self._run})
        self._kernel = kernel

        def bench(launch: Callable[[], None], quantiles: Any) -> list[float]:
            assert quantiles == (0.5, 0.2, 0.8)
            launch()
            self.timed.append(self.launches[-1])
            return [cost(self.launches[-1])] * 3

        self.tuner = shortlist.triton.autotune(configs, ["n"], do_bench=bench, **options)(jitted)

    def _run(self, *args: Any, **kwargs: Any) -> None:
        self.launches.append(kwargs)
        self._kernel.run(*args, **kwargs)

    def __call__(self, x: Any, y: Any, **kwargs: Any) -> dict[str, Any]:
        self.timed.clear()
        self.tuner[lambda meta: (triton.cdiv(len(x), meta["BLOCK"]),)](x, y, len(x), **kwargs)
        return self.tuner.best_config.all_kwargs()


def vectors(n: int = 100, dtype: Any = torch.float32) -> tuple[Any, Any]:
    return torch.arange(1, n + 1).to(dtype), torch.zeros(n, dtype=dtype)


def test_it_does_what_tritons_does() -> None:
    def observe(autotune: Any) -> Any:
        events: list[Any] = []
        configs = [
            Config({"BLOCK": block}, pre_hook=lambda args: events.append(("config", args["BLOCK"])))
            for block in BLOCKS
        ]

        def bench(launch: Callable[[], None], quantiles: Any) -> list[float]:
            del events[:]
            launch()
            runs.append(list(events))
            return [abs(events[0][1] - 60.0)] * 3

        runs: list[Any] = []
        kernel = autotune(
            configs,
            ["n"],
            prune_configs_by={
                "early_config_prune": lambda all, args, **_: [
                    config for config in all if config.kwargs["BLOCK"] < args["n"]
                ],
                "perf_model": lambda BLOCK, **_: -BLOCK,
                "top_k": 2,
            },
            pre_hook=lambda args, reset_only=False: events.append(("pre", set(args), reset_only)),
            post_hook=lambda args, exception: events.append(("post", set(args), exception)),
            do_bench=bench,
        )(scale)
        x, y = vectors()
        kernel[lambda meta: (triton.cdiv(100, meta["BLOCK"]),)](x, y, 100, FAULT="none")
        timings = {config.kwargs["BLOCK"]: ms for config, ms in kernel.configs_timings.items()}
        best = configs.index(kernel.best_config)
        return runs, events, timings, best, list(kernel.cache), kernel.keys, y.tolist()

    ours = observe(shortlist.triton.autotune)
    assert ours == observe(triton.autotune)
    assert ours[2:4] == ({64: [4] * 3, 32: [28] * 3}, 2)


def test_the_key_has_the_types_and_nothing_else() -> None:
    kernel = Tuned({"BLOCK": BLOCKS})
    for tensors, is_new in [
        (vectors(), True),
        (vectors(), False),
        (vectors(101), True),
        (vectors(dtype=torch.float64), True),
    ]:
        assert kernel(*tensors)["BLOCK"] == 128
        assert len(kernel.timed) == (4 if is_new else 0)

    # The stored choice serves a call whose other arguments and grid differ.
    again = Tuned({"BLOCK": BLOCKS}, name=kernel.name)
    again.tuner[(1,)](*vectors(300), 100)
    assert (again.tuner.best_config.kwargs, again.timed) == ({"BLOCK": 128}, [])


@pytest.mark.parametrize("first", [{"cache_results": False}, {"top_k": 1}])
def test_a_choice_that_is_not_kept_or_had_less_budget_is_made_again(first: Any) -> None:
    kernel = Tuned({"BLOCK": BLOCKS}, **first)
    kernel(*vectors())
    assert len(kernel.timed) == first.get("top_k", 3) + 1
    again = Tuned({"BLOCK": BLOCKS}, name=kernel.name)
    again(*vectors())
    assert len(again.timed) == 4


def test_a_space_is_lists_and_conditions() -> None:
    conditions = [
        lambda BLOCK, num_warps: num_warps * 16 <= BLOCK,
        "BLOCK != 64",
        lambda c: c["BLOCK"] > 16,
    ]
    kernel = Tuned({"BLOCK": BLOCKS, "num_warps": [2, 4]}, conditions=conditions)
    kernel(*vectors())
    assert {(t["BLOCK"], t["num_warps"]) for t in kernel.timed} == {(32, 2), (128, 2), (128, 4)}


def test_configs_may_differ_in_their_names_and_hold_any_value() -> None:
    configs = [
        Config({"BLOCK": 16}),
        Config({"BLOCK": 16, "FAULT": numpy.float64(0.5)}),
        Config({"BLOCK": 32, "FAULT": tl.float16}, maxnreg=64),
        Config({"BLOCK": 64, "FAULT": ("it's", 1.5)}),
        Config({"BLOCK": 64, "FAULT": ("it's", 1.5)}),
    ]
    kernel = Tuned(configs)
    assert kernel(*vectors())["FAULT"] == ("it's", 1.5)
    assert len(kernel.timed) == 4


@pytest.mark.parametrize(
    "options, message",
    [
        ({"conditions": "BLOCK > 500"}, "no config meets"),
        ({"conditions": lambda BLOCK, BLOK: True}, "takes 'BLOK'"),
        ({"outputs": ["z"]}, "names 'z'"),
        ({"reference": lambda args: {"y": args["x"][:5]}}, "the shape"),
        ({"top_k": 0}, "above 0"),
    ],
)
def test_bad_input_is_named(options: Any, message: str) -> None:
    with pytest.raises(ValueError, match=message):
        Tuned({"BLOCK": BLOCKS}, **options)(*vectors())


def test_a_call_may_not_set_a_parameter() -> None:
    with pytest.raises(ValueError, match="Conflicting meta-parameters: BLOCK"):
        Tuned({"BLOCK": BLOCKS})(*vectors(), BLOCK=16)


@pytest.mark.parametrize("fault, name", [("tail", "y"), ("close", "y"), ("input", "x")])
def test_a_faster_config_that_disagrees_is_dropped(fault: str, name: str) -> None:
    kernel = Tuned([Config({"BLOCK": 16}), Config({"BLOCK": 128, "FAULT": fault})])
    x = torch.ones(100, dtype=torch.float64)
    # It holds the right results already, as recycled memory may.
    y = 3 * x
    with pytest.warns(RuntimeWarning, match=f"BLOCK: 128.*of '{name}'"):
        assert kernel(x, y)["BLOCK"] == 16
    assert (x.tolist(), y.tolist()) == ([1] * 100, [3] * 100)
    assert sorted(kernel.tuner.configs_timings.values()) == [[1 / 16] * 3, [math.inf] * 3]


@pytest.mark.parametrize(
    "options, dtype",
    [({}, torch.float16), ({"rtol": 0.01}, torch.float64), ({"outputs": ["x"]}, torch.float64)],
)
def test_the_tolerance_follows_the_type_and_the_options(options: Any, dtype: Any) -> None:
    kernel = Tuned([Config({"BLOCK": 16}), Config({"BLOCK": 128, "FAULT": "close"})], **options)
    assert kernel(*vectors(dtype=dtype))["BLOCK"] == 128


def test_a_reference_overrules_the_first_config() -> None:
    configs = [Config({"BLOCK": 128, "FAULT": "tail"}), Config({"BLOCK": 16})]
    with pytest.warns(RuntimeWarning, match="element 99 of 'y' is nan, not 300"):
        best = Tuned(configs, reference=lambda args: {"y": 3 * args["x"]})(*vectors())
    assert best["BLOCK"] == 16

    x, y = vectors()
    with pytest.warns(RuntimeWarning), pytest.raises(shortlist.Error, match="agrees"):
        Tuned(configs, reference=lambda args: {"y": 4 * args["x"]})(x, y)
    assert not y.any()


@pytest.mark.parametrize("options", [{}, {"reset_to_zero": ["y"]}, {"restore_value": ["y"]}])
def test_tensors_end_as_one_launch_leaves_them(options: Any) -> None:
    total = torch.tensor([5.0, 9.0])
    Tuned({"BLOCK": BLOCKS}, accumulate, **options)(vectors()[0], total)
    assert total.tolist() == [5055, 9]


def test_an_output_may_be_an_input_that_autograd_has_saved() -> None:
    x = vectors()[0].requires_grad_()
    squares = (x * x).sum()
    Tuned({"BLOCK": BLOCKS})(x, x)
    squares.backward()
    assert x.tolist() == [3 * i for i in range(1, 101)]


def test_an_interrupt_restores_the_tensors_and_stores_no_choice() -> None:
    def cost(args: dict[str, Any]) -> float:
        if len(kernel.timed) == 3:
            raise KeyboardInterrupt
        return 1

    kernel = Tuned({"BLOCK": BLOCKS}, cost=cost)
    x, y = vectors()
    with pytest.raises(KeyboardInterrupt):
        kernel(x, y)
    assert not y.any()
    again = Tuned({"BLOCK": BLOCKS}, name=kernel.name)
    assert (again(x, y)["BLOCK"], len(again.timed)) == (128, 4)


def test_the_final_round_overrules_a_lucky_time() -> None:
    def cost(args: dict[str, Any]) -> float:
        is_first = kernel.timed.count(args) == 1
        return {32: 0.98 if is_first else 1.04, 64: 1}.get(args["BLOCK"], 2)

    kernel = Tuned({"BLOCK": BLOCKS}, cost=cost)
    assert kernel(*vectors())["BLOCK"] == 64


def test_a_large_space_is_searched_and_a_new_shape_starts_from_its_neighbour() -> None:
    def cost(args: dict[str, Any]) -> float:
        wanted = {"BLOCK": 256, "num_warps": 2, "num_stages": 4}
        return 1 + sum(abs(math.log2(args[name] / wanted[name])) for name in wanted)

    space = {
        "BLOCK": [2**i for i in range(5, 14)],
        "num_warps": [1, 2, 4, 8, 16],
        "num_stages": range(1, 9),
    }
    kernel = Tuned(space, cost=cost)
    best = kernel(*vectors(40))
    assert cost(best) == 1
    assert len(kernel.timed) < len(kernel.tuner.configs) / 4
    assert kernel(*vectors(50)) == best
    assert cost(kernel.timed[1]) == 1


def test_with_no_daemon_the_kernel_still_runs(tmp_path: Any) -> None:
    kernel = Tuned({"BLOCK": BLOCKS}, server=f"unix:{tmp_path}/none")
    x, y = vectors()
    with pytest.warns(RuntimeWarning, match="without Shortlist's daemon"):
        assert kernel(x, y)["BLOCK"] == 128
    assert torch.equal(y, 3 * x)
