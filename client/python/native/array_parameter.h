#pragma once

#include <boost/container/small_vector.hpp>
#include <optional>
#include <string>

#include "client/python/native/objects.h"
#include "kernels/expression/element_type.h"
#include "shortlist/v1/choice.pb.h"

namespace shortlist::python {

// Few arrays have more dimensions.
using Extents = boost::container::small_vector<int64_t, 6>;

// Of the array that a kernel was tuned on.
struct Layout {
  // Without the dimensions of 1.
  Extents shape;
  bool is_fortran = false;
};
// From a tuple of a shape and a boolean.
Layout to_layout(PyObject* tuple);

// A buffer or image of a plan. It refuses an argument of another type, layout, size or device.
class ArrayParameter {
 public:
  ArrayParameter(const v1::PlanArgument& argument, Layout layout, bool may_be_larger);

  const std::string& name() const { return name_; }

  // Gives a cl_mem.
  void* take_opencl(PyObject* value);
  // `owner` may be given something to keep until the launch is enqueued.
  uint64_t take_cuda(PyObject* value, PyObject* stream_handle, int device, Object& owner);

 private:
  // As in shortlist._arrays.
  enum class Library { kOther, kBuffer, kPyOpenCl, kCuPy, kTorch };

  Library library_of(PyObject* value);
  // Returns the bytes of one element.
  size_t check_type(PyObject* dtype);
  // `strides` may be None for C's order.
  void check(PyObject* dtype, PyObject* shape, PyObject* strides, bool strides_are_bytes);
  void check_device(int64_t given, int device) const;

  std::string name_;
  std::string type_name_;
  kernels::ElementType type_;
  uint64_t bytes_;
  bool is_written_;
  Layout layout_;
  bool may_be_larger_;

  // What the last argument was. The next is nearly always the same.
  Object class_;
  Library library_ = Library::kOther;
  Object dtype_;
  size_t element_bytes_ = 0;
  // A PyOpenCL array never changes its shape or its buffer, so one that is still alive needs no
  // second look. The reference is weak, so that the plan holds on to none of the app's memory.
  PyObject* array_ = nullptr;
  Object weak_array_;
  void* memory_ = nullptr;
};

}  // namespace shortlist::python
