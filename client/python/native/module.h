#pragma once

// The parts of shortlist._native. shortlist/_native.pyi describes what they add.

#include "client/python/native/objects.h"

namespace shortlist::python {

void define_calls(PyObject* module);

}  // namespace shortlist::python
