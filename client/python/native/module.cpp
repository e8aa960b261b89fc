#include "client/python/native/module.h"

// NOLINTNEXTLINE(readability-identifier-naming): Python looks for this name.
PyMODINIT_FUNC PyInit__native() {
  using namespace shortlist::python;
  static PyModuleDef definition{PyModuleDef_HEAD_INIT, "shortlist._native", nullptr, -1};
  return guarded([] {
    Object module(PyModule_Create(&definition));
    if (PyModule_AddStringConstant(module.get(), "VERSION", SHORTLIST_VERSION) < 0) throw Raised();
    for (const auto define_part : {define_calls, define_cuda, define_launcher, define_tuning}) {
      define_part(module.get());
    }
    return module;
  });
}
