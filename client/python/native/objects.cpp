#include "client/python/native/objects.h"

#include <future>

#include "kernels/base/error.h"
#include "shortlist/error.h"

namespace shortlist::python {
namespace {

// Ctrl-C and a progress bar seem immediate at this.
constexpr std::chrono::milliseconds kTick{50};

const char* exception_name(const std::exception& error) {
  if (dynamic_cast<const kernels::BadInput*>(&error) != nullptr) return "BadInputError";
  const auto* own = dynamic_cast<const Error*>(&error);
  if (own != nullptr && own->code() == Error::Code::kBadInput) return "BadInputError";
  if (own != nullptr && own->code() == Error::Code::kUnavailable) return "UnavailableError";
  return "Error";
}

template <typename Number>
Number checked(Number number, Number failed) {
  if (number == failed && PyErr_Occurred() != nullptr) throw Raised();
  return number;
}

}  // namespace

void refuse(const std::string& message) { throw Error(Error::Code::kBadInput, message); }

PyObject* intern(const char* text) { return Object(PyUnicode_InternFromString(text)).release(); }

Object optional_attribute(PyObject* object, PyObject* name) {
  PyObject* const found = PyObject_GetAttr(object, name);
  if (found != nullptr || PyErr_ExceptionMatches(PyExc_AttributeError) == 0) return Object(found);
  PyErr_Clear();
  return {};
}

Object import_from(const char* module, const char* name) {
  return Object(PyObject_GetAttrString(Object(PyImport_ImportModule(module)).get(), name));
}

Object to_object(std::string_view text) {
  return Object(PyUnicode_DecodeUTF8(text.data(), text.size(), "replace"));
}

std::string_view to_text(PyObject* object) {
  Py_ssize_t size = 0;
  if (PyBytes_Check(object)) {
    return {PyBytes_AsString(object), static_cast<size_t>(PyBytes_Size(object))};
  }
  const char* text = PyUnicode_AsUTF8AndSize(object, &size);
  if (text == nullptr) throw Raised();
  return {text, static_cast<size_t>(size)};
}

int64_t to_integer(PyObject* object) { return checked(PyLong_AsLong(object), -1L); }

double to_real(PyObject* object) { return checked(PyFloat_AsDouble(object), -1.0); }

void* to_pointer(PyObject* object) { return checked<void*>(PyLong_AsVoidPtr(object), nullptr); }

bool to_boolean(PyObject* object) { return checked(PyObject_IsTrue(object), -1) != 0; }

std::string type_name(PyObject* object) {
  auto* type = reinterpret_cast<PyObject*>(Py_TYPE(object));
  return std::string(to_text(Object(PyObject_GetAttrString(type, "__name__")).get()));
}

std::string repr(PyObject* object) {
  return std::string(to_text(Object(PyObject_Repr(object)).get()));
}

void run_interruptibly(std::stop_source& stop, const std::function<void()>& work,
                       const std::function<void()>& tick) {
  std::future<void> done = std::async(std::launch::async, work);
  try {
    for (bool has_ended = false; !has_ended;) {
      without_gil([&] { has_ended = done.wait_for(kTick) == std::future_status::ready; });
      if (PyErr_CheckSignals() < 0) throw Raised();
      tick();
    }
  } catch (const Raised&) {
    stop.request_stop();
    without_gil([&] { done.wait(); });
    throw;
  } catch (...) {
    stop.request_stop();
    throw;
  }
  done.get();
}

void set_error(const std::exception& error) {
  try {
    PyErr_SetObject(import_from("shortlist._errors", exception_name(error)).get(),
                    to_object(error.what()).get());
  } catch (const Raised&) {
    // That error stands in for it.
    return;
  }
}

}  // namespace shortlist::python
