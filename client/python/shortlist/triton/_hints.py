"""What the daemon's model is told of each config: its launch sizes, and the spec's hints."""

import inspect
import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from triton import Config

from ._call import Call
from ._tiles import Counts, Dot
from ._tracer import Tracer

# Tensor cores multiply 16-bit numbers this many times as fast as other cores do 32-bit ones.
TENSOR_CORE_SPEED = 16
# Since Hopper, their full speed takes four warps that share 64 rows. Any less gets this much of it.
WARP_GROUP = 4
WARP_GROUP_ROWS = 64
LONE_WARP_SPEED = 0.6
# Shuffles and barriers for each thread in a reduction.
REDUCTION_OPERATIONS = 20
# For addresses, masks and counters.
BASE_REGISTERS = 24
WARP_SIZE = 32


@dataclass
class Estimates:
    # For each config.
    grids: list[tuple[int, ...]] = field(default_factory=list)
    # By the hint's name, then the config. Empty unless every config could be followed.
    hints: dict[str, list[float]] = field(default_factory=dict)
    # The arguments that every config only stores to.
    write_only: set[str] = field(default_factory=set)


def _shares_operands(dot: Dot, warps: int) -> bool:
    return dot.rows >= WARP_GROUP_ROWS and warps >= WARP_GROUP


def _hints(counts: Counts, programs: int, warps: int, stages: int) -> dict[str, float]:
    threads = WARP_SIZE * warps
    operations = counts.operations
    operations += threads * (counts.instructions / 4 + REDUCTION_OPERATIONS * counts.reductions)
    local_traffic = 0.0
    for dot in counts.dots:
        speed = 2 * TENSOR_CORE_SPEED / dot.element_bytes if dot.is_tensor_core else 1
        speed *= 1 if _shares_operands(dot, warps) else LONE_WARP_SPEED
        # Each warp takes at least 16 by 8 results, so that more warps repeat the others' work.
        results = max(max(dot.rows, 16) * dot.columns, 16 * 8 * warps)
        operations += dot.count * results * dot.depth / speed
        # The operands are written once, and then each reader takes the sides of its square.
        readers = warps / WARP_GROUP if _shares_operands(dot, warps) else warps
        sides = dot.rows + dot.columns + 2 * math.sqrt(dot.rows * dot.columns * readers)
        local_traffic += dot.count * sides * dot.depth * dot.element_bytes
    # A lone warp holds the present round's operands in its registers.
    is_shared = all(_shares_operands(dot, warps) for dot in counts.dots)
    buffers = max(stages if is_shared else stages - 1, 1)
    return {
        "operations": 2 * programs * operations,
        "global_traffic_bytes": programs * counts.traffic_bytes,
        "local_traffic_bytes": programs * local_traffic,
        "local_bytes": counts.shared_bytes
        + buffers * max(counts.operand_bytes.values(), default=0),
        "registers": BASE_REGISTERS
        + (counts.accumulator_bytes + counts.largest_bytes) / 4 / threads,
        # Words that lie side by side in the heaviest access.
        "vector_width": counts.heaviest[1] / 4,
        # Each round of a loop waits for its loads.
        "barriers": sum(counts.rounds.values()),
        "unrolled_operations": counts.code_operations / threads,
    }


def estimate(call: Call, configs: Sequence[Config]) -> Estimates:
    kernel = call.kernel
    tracer = Tracer(kernel)
    parameters = inspect.signature(kernel.fn).parameters.values()
    defaults = {p.name: p.default for p in parameters if p.default is not p.empty}
    estimates = Estimates()
    # Configs that differ only in their warps and stages do the same work.
    traced: dict[str, Counts | None] = {}
    rows = []
    for config in configs:
        named = defaults | call.named() | call.keywords(config)
        arguments = {name: named[name] for name in kernel.arg_names if name in named}
        block_shapes = call.block_shapes(config)
        grid = call.kwargs["grid"]
        grid = (*map(int, grid(arguments) if callable(grid) else grid), 1, 1)[:3]
        estimates.grids.append(grid)
        constants = [value for value in arguments.values() if not hasattr(value, "data_ptr")]
        key = repr([grid, block_shapes, [c for c in constants if not hasattr(c, "block_shape")]])
        if key not in traced:
            traced[key] = tracer.trace(arguments, grid)
        if counts := traced[key]:
            warps, stages = named.get("num_warps", 4), named.get("num_stages", 3)
            rows.append(_hints(counts, math.prod(grid), warps, stages))
    if len(rows) == len(configs):
        estimates.hints = {name: [row[name] for row in rows] for name in rows[0]}
        all_counts = [counts for counts in traced.values() if counts]
        read = set().union(*(counts.read for counts in all_counts))
        written = set.intersection(*(counts.written for counts in all_counts))
        # A pointer that was made from a number may lead anywhere.
        estimates.write_only = set() if "?" in read else written - read
    return estimates
