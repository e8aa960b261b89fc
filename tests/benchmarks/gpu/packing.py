"""Whether eight candidates are ready to time sooner in one program than in eight.

Ready means built, fetched as a binary, and launched once. The driver's cache is empty.
"""

import os
import re
import tempfile
import time
from pathlib import Path

from product import report

SOURCE = (Path(__file__).parent / "unseen/paths.cl").read_text()


def candidate(index: int, salt: int) -> str:
    values = {"block_size_x": 16, "tile_x": 2 << index % 2, "tile_y": 1 << index // 2}
    values |= {"unroll_via": 4, "paths": f"paths_{salt}_{index}"}
    return re.sub(r"\w+", lambda word: str(values.get(word[0], word[0])), SOURCE)


def seconds(sources: list[str]) -> float:
    import peers
    import pyopencl as cl

    queue, buffers = peers.queue(), [peers.buffer(1024**2, "float32") for _ in range(2)]
    start = time.perf_counter()
    for source in sources:
        program = cl.Program(queue.context, source).build()
        program.get_info(cl.program_info.BINARIES)
        for kernel in program.all_kernels():
            kernel(queue, (16, 1), (16, 1), *buffers).wait()
    return time.perf_counter() - start


with tempfile.TemporaryDirectory() as folder:
    os.environ |= {"CUDA_CACHE_PATH": folder, "POCL_CACHE_DIR": folder, "PYOPENCL_NO_CACHE": "1"}
    seconds([candidate(0, 0)])
    report(
        apart_seconds=seconds([candidate(i, 1) for i in range(8)]),
        packed_seconds=seconds(["".join(candidate(i, 2) for i in range(8))]),
    )
