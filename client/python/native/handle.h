#pragma once

#include <optional>

#include "client/python/native/objects.h"

namespace shortlist::python {

// An app's queue or stream, from a shortlist._queues.Handle.
struct Handle {
  explicit Handle(PyObject* tuple)
      : is_cuda(to_boolean(item(tuple, 0))), address(to_pointer(item(tuple, 1))) {
    if (item(tuple, 2) != Py_None) device = to_integer(item(tuple, 2));
  }

  bool is_cuda;
  void* address;
  std::optional<int> device;
};

// The ordinal of a CUDA stream's device.
int cuda_ordinal(const Handle& stream);

}  // namespace shortlist::python
