"""The daemon's messages as protobuf classes, such as shortlist.v1.calls_pb2.TuneRequest.

They are for apps that make the gRPC calls themselves, and are built with the app's own protobuf.
"""

import sys
from types import ModuleType

from google.protobuf import descriptor_pool
from google.protobuf.internal import builder

from . import _native


def _add_module(stem: str) -> None:
    module = ModuleType(f"{__name__}.{stem}_pb2")
    described = _native.describe_proto(f"shortlist/v1/{stem}.proto")
    file = vars(module)["DESCRIPTOR"] = descriptor_pool.Default().AddSerializedFile(described)
    builder.BuildTopDescriptorsAndMessages(file, module.__name__, vars(module))
    sys.modules[module.__name__] = globals()[f"{stem}_pb2"] = module


# Each imports only those before it.
for _stem in ("device", "spec", "trial", "choice", "model", "calls", "service"):
    _add_module(_stem)
