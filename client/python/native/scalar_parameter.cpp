#include "client/python/native/scalar_parameter.h"

#include <fmt/core.h>

#include <bit>
#include <climits>
#include <cmath>
#include <cstring>

#include "kernels/base/error.h"

namespace shortlist::python {
namespace {

using Kind = kernels::ElementType::Kind;

// An integer's low bytes come first.
static_assert(std::endian::native == std::endian::little);

struct NumPy {
  PyObject* floating = import_from("numpy", "floating").release();
  PyObject* generic = import_from("numpy", "generic").release();
  PyObject* integer = import_from("numpy", "integer").release();
  PyObject* ndarray = import_from("numpy", "ndarray").release();
  PyObject* item = intern("item");
  PyObject* tobytes = intern("tobytes");
};

// The GIL guards it. A static's own lock could be held while an import gives the GIL away.
const NumPy& numpy() {
  static const NumPy* found = nullptr;
  if (found == nullptr) found = new NumPy;
  return *found;
}

bool is_a(PyObject* value, PyObject* type) {
  return PyObject_TypeCheck(value, reinterpret_cast<PyTypeObject*>(type)) != 0;
}

// Whether a NumPy array, complex number or record is made of the vector's kind of number.
bool has_components(PyObject* value, const kernels::ElementType& type) {
  const Object name = call(import_from("shortlist._values", "component_name").get(), value);
  // An integer's sign is the caller's business.
  const std::string_view given = to_text(name.get());
  const std::string wanted = type.component_name();
  return given.substr(given.starts_with('u') ? 1 : 0) == wanted.substr(wanted[0] == 'u' ? 1 : 0);
}

}  // namespace

ScalarParameter::ScalarParameter(const v1::PlanArgument& argument, bool is_size)
    : name_(argument.name()),
      type_name_(argument.type()),
      type_(kernels::parse_type(argument.type()).value_or(kernels::ElementType())),
      tuned_(argument.value()),
      is_size_(is_size && (type_.kind == Kind::kSigned || type_.kind == Kind::kUnsigned)) {}

void ScalarParameter::refuse_value(const std::string& value) const {
  refuse(fmt::format("{} is {}, which cannot hold {}", name_, type_name_, value));
}

void ScalarParameter::take_integer(PyObject* integer, char* bytes) const {
  const size_t unused_bits = CHAR_BIT * (sizeof(int64_t) - type_.component_bytes);
  const bool is_signed = type_.kind == Kind::kSigned;
  const uint64_t bits = is_signed ? PyLong_AsLong(integer) : PyLong_AsUnsignedLong(integer);
  const uint64_t kept = is_signed ? static_cast<int64_t>(bits << unused_bits) >> unused_bits
                                  : bits & (UINT64_MAX >> unused_bits);
  if (kept != bits || (bits == UINT64_MAX && PyErr_Occurred() != nullptr)) {
    PyErr_Clear();
    refuse_value(repr(integer));
  }
  std::memcpy(bytes, &bits, type_.component_bytes);
}

void ScalarParameter::take_real(double real, char* bytes) const {
  if (type_.kind != Kind::kFloat) {
    if (!std::isfinite(real) || real != std::trunc(real)) refuse_value(fmt::format("{}", real));
    return take_integer(Object(PyLong_FromDouble(real)).get(), bytes);
  }
  try {
    kernels::encode(type_, kernels::Value(real), bytes);
  } catch (const kernels::BadInput&) {
    refuse_value(fmt::format("{}", real));
  }
}

bool ScalarParameter::take_number(PyObject* value, char* bytes) const {
  if (type_.kind == Kind::kBytes || type_.components != 1) return false;
  const bool takes_integers = type_.kind != Kind::kFloat;
  if (takes_integers && PyLong_CheckExact(value)) {
    take_integer(value, bytes);
    return true;
  }
  if (PyFloat_Check(value) || is_a(value, numpy().floating)) {
    take_real(to_real(value), bytes);
    return true;
  }
  if (!PyLong_Check(value) && !is_a(value, numpy().integer)) return false;
  if (takes_integers) {
    take_integer(Object(PyNumber_Index(value)).get(), bytes);
  } else {
    take_real(to_real(value), bytes);
  }
  return true;
}

void ScalarParameter::take(PyObject* value, char* bytes) const {
  if (!take_number(value, bytes)) {
    const bool has_bytes = is_a(value, numpy().generic) || is_a(value, numpy().ndarray);
    const Object raw = has_bytes ? call_method(value, numpy().tobytes) : Object();
    if (!has_bytes || to_text(raw.get()).size() != tuned_.size()) {
      refuse(fmt::format("{} takes a scalar of type {}, not {}", name_, type_name_, repr(value)));
    }
    if (type_.components > 1 && !has_components(value, type_)) {
      refuse(fmt::format("{} takes a scalar of type {}, not {}", name_, type_name_, repr(value)));
    }
    // An array of one number is that number, and not its bits.
    const bool is_lone_number = is_a(value, numpy().ndarray) && type_.components == 1 &&
                                take_number(call_method(value, numpy().item).get(), bytes);
    if (!is_lone_number) to_text(raw.get()).copy(bytes, tuned_.size());
  }
  if (is_size_ && std::string_view(bytes, tuned_.size()) != tuned_) {
    refuse(fmt::format("{} is a size, and the plan was tuned for {}, not {}: tune for each size",
                       name_, static_cast<int64_t>(kernels::decode(type_, tuned_.data())),
                       repr(value)));
  }
}

}  // namespace shortlist::python
