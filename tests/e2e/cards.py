"""What other drivers answer of their cards, for the driver in tests/support/opencl_icd.cpp.

The answers follow intel/compute-runtime, ROCm/clr and Mesa's Rusticl. Only the memory is far less
than on the real cards, which keeps the probe short.
"""

import struct

from pyopencl import device_info as ask
from pyopencl import device_type

# The bytes of each query's answer.
Card = dict[int, bytes]

# These have no name in PyOpenCL, or none in its builds for OpenCL 1.2.
PLATFORM_NAME = 0x902
PREFERRED_WORK_GROUP_SIZE_MULTIPLE = 0x1067
UUID_KHR = 0x106A
MAX_WORK_GROUP_SIZE_AMD = 0x4031
SUB_GROUP_SIZES_INTEL = 0x4108
PCI_BUS_INFO_KHR = 0x410F
EUS_PER_SUB_SLICE_INTEL = 0x4254
THREADS_PER_EU_INTEL = 0x4255


def text(words: str) -> bytes:
    return words.encode() + b"\0"


def uints(*values: int) -> bytes:
    return struct.pack(f"{len(values)}I", *values)


def sizes(*values: int) -> bytes:
    return struct.pack(f"{len(values)}Q", *values)


# PoCL as a card with cores of its own, whose timings may vary as much as a CPU's.
ACCELERATOR: Card = {ask.TYPE: sizes(device_type.ACCELERATOR)}
NEW_DRIVER: Card = {ask.DRIVER_VERSION: text("99.0")}


def on_bus(bus: int) -> Card:
    return {PCI_BUS_INFO_KHR: uints(0, bus, 0, 0)}


def gpu(platform: str, vendor: str, name: str, units: int, extensions: str = "") -> Card:
    return {
        PLATFORM_NAME: text(platform),
        ask.TYPE: sizes(device_type.GPU),
        ask.VENDOR: text(vendor),
        ask.NAME: text(name),
        ask.EXTENSIONS: text(f"cl_khr_fp64 {extensions}"),
        ask.MAX_COMPUTE_UNITS: uints(units),
        ask.MAX_WORK_GROUP_SIZE: sizes(1024),
        ask.MAX_WORK_ITEM_SIZES: sizes(1024, 1024, 1024),
        ask.LOCAL_MEM_SIZE: sizes(64 << 10),
        ask.GLOBAL_MEM_SIZE: sizes(32 << 20),
        ask.NATIVE_VECTOR_WIDTH_FLOAT: uints(1),
    }


def nvidia(bus: int) -> Card:
    """A Hopper card with two multiprocessors."""
    return (
        gpu("NVIDIA CUDA", "NVIDIA Corporation", "NVIDIA H100", 2, "cl_nv_device_attribute_query")
        | on_bus(bus)
        | {
            UUID_KHR: bytes([bus] * 16),
            ask.COMPUTE_CAPABILITY_MAJOR_NV: uints(9),
            ask.COMPUTE_CAPABILITY_MINOR_NV: uints(0),
            ask.WARP_SIZE_NV: uints(32),
            ask.REGISTERS_PER_BLOCK_NV: uints(65536),
        }
    )


def amd(target: str, board: str, units: int, bus: int = 3) -> Card:
    """On ROCm, which says nothing of the PCI domain."""
    is_rdna = not target.startswith("gfx9")
    platform, vendor = "AMD Accelerated Parallel Processing", "Advanced Micro Devices, Inc."
    return gpu(platform, vendor, target, units, "cl_amd_device_attribute_query") | {
        ask.BOARD_NAME_AMD: text(board),
        ask.TOPOLOGY_AMD: uints(1) + bytes(17) + bytes([bus, 0, 0]),
        ask.MAX_WORK_GROUP_SIZE: sizes(256),
        MAX_WORK_GROUP_SIZE_AMD: sizes(1024),
        ask.SIMD_PER_COMPUTE_UNIT_AMD: uints(4),
        ask.SIMD_WIDTH_AMD: uints(32 if is_rdna else 16),
        ask.WAVEFRONT_WIDTH_AMD: uints(32 if is_rdna else 64),
        ask.LOCAL_MEM_SIZE_PER_COMPUTE_UNIT_AMD: uints(64 << 10),
    }


def intel(name: str, eus: int, per_subslice: int, threads: int, *subgroups: int) -> Card:
    extensions = "cl_intel_required_subgroup_size cl_intel_device_attribute_query"
    return gpu("Intel(R) OpenCL Graphics", "Intel(R) Corporation", name, eus, extensions) | {
        SUB_GROUP_SIZES_INTEL: sizes(*subgroups),
        EUS_PER_SUB_SLICE_INTEL: uints(per_subslice),
        THREADS_PER_EU_INTEL: uints(threads),
    }


def rusticl(name: str, units: int, subgroup: int) -> Card:
    """One of those for which Mesa has no UUID and no PCI address."""
    return gpu("rusticl", "Mesa", name, units) | {
        UUID_KHR: bytes(16),
        PREFERRED_WORK_GROUP_SIZE_MULTIPLE: sizes(subgroup),
    }
