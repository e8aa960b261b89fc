#pragma once

// The parts of shortlist._native. shortlist/_native.pyi describes what they add.

#include "client/python/native/objects.h"

namespace shortlist::python {

void define_calls(PyObject* module);
void define_cuda(PyObject* module);
void define_launcher(PyObject* module);
void define_tuning(PyObject* module);

}  // namespace shortlist::python
