#include "client/python/native/array_parameter.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace shortlist::python {
namespace {

using kernels::ElementType;

constexpr const char* kHelpers = "shortlist._arrays";

struct Names {
  PyObject* base_data = intern("base_data");
  PyObject* data = intern("data");
  PyObject* data_ptr = intern("data_ptr");
  PyObject* device_id = intern("device_id");
  PyObject* dtype = intern("dtype");
  PyObject* get_device = intern("get_device");
  PyObject* int_ptr = intern("int_ptr");
  PyObject* offset = intern("offset");
  PyObject* ptr = intern("ptr");
  PyObject* shape = intern("shape");
  PyObject* stride = intern("stride");
  PyObject* strides = intern("strides");
};

const Names& names() {
  static const Names interned;
  return interned;
}

// Whether the elements follow each other with no gap, with the first or the last index fastest.
bool is_dense(const Extents& shape, const Extents& strides, int64_t step, bool is_fortran) {
  for (size_t i = 0; i < shape.size(); ++i) {
    const size_t axis = is_fortran ? i : shape.size() - 1 - i;
    if (strides[axis] != step) return false;
    step *= shape[axis];
  }
  return true;
}

std::string describe(const Extents& shape, bool is_fortran) {
  return fmt::format("{} in {} order", fmt::join(shape, " x "), is_fortran ? "Fortran's" : "C's");
}

}  // namespace

Layout to_layout(PyObject* tuple) {
  Layout layout{.is_fortran = to_boolean(item(tuple, 1))};
  for (Py_ssize_t i = 0; i < PyTuple_Size(item(tuple, 0)); ++i) {
    const int64_t extent = to_integer(item(item(tuple, 0), i));
    if (extent != 1) layout.shape.push_back(extent);
  }
  return layout;
}

ArrayParameter::ArrayParameter(const v1::PlanArgument& argument, Layout layout, bool may_be_larger)
    : name_(argument.name()),
      type_name_(argument.type()),
      type_(kernels::parse_type(argument.type()).value_or(ElementType())),
      bytes_(argument.size_bytes()),
      is_written_(argument.access() != v1::Argument::IN),
      layout_(std::move(layout)),
      may_be_larger_(may_be_larger) {}

ArrayParameter::Library ArrayParameter::library_of(PyObject* value) {
  auto* type = reinterpret_cast<PyObject*>(Py_TYPE(value));
  if (type == class_.get()) return library_;
  const Object answer = call(import_from(kHelpers, "library_of").get(), value);
  const std::string_view name = to_text(answer.get());
  const Library library = name == "buffer"     ? Library::kBuffer
                          : name == "pyopencl" ? Library::kPyOpenCl
                          : name == "cupy"     ? Library::kCuPy
                          : name == "torch"    ? Library::kTorch
                                               : Library::kOther;
  library_ = library;
  class_ = Object::borrowed(type);
  return library;
}

size_t ArrayParameter::check_type(PyObject* dtype) {
  if (dtype == dtype_.get()) return element_bytes_;
  const Object answer = call(import_from(kHelpers, "describe_type").get(), dtype);
  const std::optional<ElementType> given = kernels::parse_type(to_text(item(answer.get(), 0)));
  const size_t bytes = to_integer(item(answer.get(), 1));
  // An array of floats serves for one of float4, and any array for raw bytes.
  const bool is_alike = given && given->kind == type_.kind &&
                        given->component_bytes == type_.component_bytes &&
                        given->is_bfloat == type_.is_bfloat;
  if (!is_alike && (type_.kind != ElementType::Kind::kBytes || bytes == 0)) {
    refuse(fmt::format("{} has the dtype {}, and the kernel takes {}: convert the array", name_,
                       to_text(Object(PyObject_Str(dtype)).get()), type_name_));
  }
  element_bytes_ = bytes;
  dtype_ = Object::borrowed(dtype);
  return bytes;
}

void ArrayParameter::check(PyObject* dtype, PyObject* shape, PyObject* strides,
                           bool strides_are_bytes) {
  const size_t element_bytes = check_type(dtype);
  const Py_ssize_t dimensions = PyTuple_Size(shape);
  if (dimensions < 0) throw Raised();
  uint64_t bytes = element_bytes;
  Extents extents;
  Extents steps;
  for (Py_ssize_t i = 0; i < dimensions; ++i) {
    const int64_t extent = to_integer(item(shape, i));
    bytes *= extent;
    if (extent == 1) continue;
    extents.push_back(extent);
    if (strides != Py_None) steps.push_back(to_integer(item(strides, i)));
  }
  if (bytes < bytes_ || (bytes > bytes_ && !may_be_larger_)) {
    refuse(fmt::format("{} has {} bytes, and this problem needs {}: tune for each size", name_,
                       bytes, bytes_));
  }
  const int64_t unit = strides_are_bytes ? element_bytes : 1;
  const bool is_fortran = strides != Py_None && !is_dense(extents, steps, unit, false);
  if (is_fortran && !is_dense(extents, steps, unit, true)) {
    refuse(name_ + " is a view with gaps, or with its axes out of order: copy it");
  }
  // A flat array has no layout to differ in.
  if (extents.size() > 1 && layout_.shape.size() > 1 &&
      (extents != layout_.shape || is_fortran != layout_.is_fortran)) {
    refuse(fmt::format("{} is {}, and the kernel was tuned on {}", name_,
                       describe(extents, is_fortran), describe(layout_.shape, layout_.is_fortran)));
  }
}

void ArrayParameter::check_device(int64_t given, int device) const {
  if (given == device) return;
  refuse(fmt::format("{} is on {}, and the plan is for CUDA device {}", name_,
                     given < 0 ? "the host" : fmt::format("device {}", given), device));
}

void* ArrayParameter::take_opencl(PyObject* value) {
  if (value == array_ && Object(PyObject_CallNoArgs(weak_array_.get())).get() == value) {
    return memory_;
  }
  const Names& name = names();
  const Library library = library_of(value);
  if (library == Library::kBuffer) return to_pointer(attribute(value, name.int_ptr).get());
  if (library != Library::kPyOpenCl) {
    refuse(fmt::format("{} takes a pyopencl Buffer or Array, not a {}", name_, type_name(value)));
  }
  check(attribute(value, name.dtype).get(), attribute(value, name.shape).get(),
        attribute(value, name.strides).get(), /*strides_are_bytes=*/true);
  if (to_boolean(attribute(value, name.offset).get())) {
    refuse(name_ + " is a view with an offset: copy it");
  }
  const Object buffer = attribute(value, name.base_data);
  const Object address = optional_attribute(buffer.get(), name.int_ptr);
  if (address.get() == nullptr) {
    refuse(fmt::format("{} is in a {}, not in a Buffer", name_, type_name(buffer.get())));
  }
  void* const memory = to_pointer(address.get());
  weak_array_ = Object(PyWeakref_NewRef(value, nullptr));
  array_ = value;
  memory_ = memory;
  return memory;
}

uint64_t ArrayParameter::take_cuda(PyObject* value, PyObject* stream_handle, int device,
                                   Object& owner) {
  const Names& name = names();
  const Library library = library_of(value);
  if (library == Library::kCuPy) {
    const Object data = attribute(value, name.data);
    check_device(to_integer(attribute(data.get(), name.device_id).get()), device);
    check(attribute(value, name.dtype).get(), attribute(value, name.shape).get(),
          attribute(value, name.strides).get(), /*strides_are_bytes=*/true);
    return to_integer(attribute(data.get(), name.ptr).get());
  }
  if (library == Library::kTorch) {
    check_device(to_integer(call_method(value, name.get_device).get()), device);
    check(attribute(value, name.dtype).get(), attribute(value, name.shape).get(),
          call_method(value, name.stride).get(), /*strides_are_bytes=*/false);
    return to_integer(call_method(value, name.data_ptr).get());
  }
  owner = call(import_from(kHelpers, "view").get(), to_object(name_).get(), value, stream_handle);
  PyObject* const view = owner.get();
  if (item(view, 1) != Py_None) check_device(to_integer(item(view, 1)), device);
  check(item(view, 2), item(view, 3), item(view, 4), to_boolean(item(view, 5)));
  if (is_written_ && to_boolean(item(view, 6))) {
    refuse(name_ + " is read-only, and the kernel may write to it");
  }
  return to_integer(item(view, 0));
}

}  // namespace shortlist::python
