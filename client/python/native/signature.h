#pragma once

#include <vector>

#include "client/python/native/array_parameter.h"
#include "client/python/native/scalar_parameter.h"
#include "client/python/native/tuning.h"

namespace shortlist::python {

// The bytes of all of a plan's scalars, one after another. Few kernels have more.
using ScalarBytes = boost::container::small_vector<char, 128>;

// How a plan is called from Python.
struct Signature {
  // `layouts` has a shortlist._kernel.Layout for each argument, and then scalars are passed by
  // position. Or it is None, and they are passed by name.
  Signature(const Tuned& tuned, PyObject* layouts);

  // Throws unless that many follow the queue.
  void check_count(size_t given) const;
  void take_named(std::string_view name, PyObject* value, ScalarBytes& bytes) const;

  struct Array {
    ArrayParameter parameter;
    // In the call, where the queue is at 0.
    size_t position;
  };
  struct Scalar {
    ScalarParameter parameter;
    // 0 if it is passed by name.
    size_t position;
    size_t offset;
  };
  // In the order that a launch takes them.
  std::vector<Array> arrays;
  std::vector<Scalar> scalars;
  std::vector<std::string> positional_names;
  ScalarBytes tuned_bytes;
};

}  // namespace shortlist::python
