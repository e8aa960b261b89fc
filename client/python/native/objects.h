#pragma once

// The extension's use of Python's stable ABI. All of it needs the GIL, unless it says otherwise.

#include <Python.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <typeinfo>
#include <utility>

namespace shortlist::python {

// Python's error indicator is set.
struct Raised {};

[[noreturn]] void refuse(const std::string& message);

// Owns a reference, or is null.
class Object {
 public:
  Object() = default;
  // Takes over the result of a call to Python, and throws Raised if that has failed.
  explicit Object(PyObject* result) : object_(result) {
    if (result == nullptr) throw Raised();
  }
  static Object borrowed(PyObject* object) {
    Py_INCREF(object);
    return Object(object);
  }
  Object(Object&& other) noexcept : object_(other.release()) {}
  Object& operator=(Object other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Object() { Py_XDECREF(object_); }

  PyObject* get() const { return object_; }
  PyObject* release() { return std::exchange(object_, nullptr); }

 private:
  PyObject* object_ = nullptr;
};

// An interned string, to keep for good. An attribute is found much sooner by one of these.
PyObject* intern(const char* text);

inline Object attribute(PyObject* object, PyObject* name) {
  return Object(PyObject_GetAttr(object, name));
}
// Null if it has none.
Object optional_attribute(PyObject* object, PyObject* name);
// It is borrowed.
inline PyObject* item(PyObject* tuple, Py_ssize_t index) {
  PyObject* const found = PyTuple_GetItem(tuple, index);
  if (found == nullptr) throw Raised();
  return found;
}
template <typename... Objects>
Object call(PyObject* function, Objects... arguments) {
  return Object(PyObject_CallFunctionObjArgs(function, arguments..., nullptr));
}
inline Object call_method(PyObject* object, PyObject* name) {
  return Object(PyObject_CallMethodObjArgs(object, name, nullptr));
}
Object import_from(const char* module, const char* name);

inline Object none() { return Object::borrowed(Py_None); }
Object to_object(std::string_view text);
// Of a str or of bytes. It lasts as long as the object.
std::string_view to_text(PyObject* object);
int64_t to_integer(PyObject* object);
double to_real(PyObject* object);
void* to_pointer(PyObject* object);
bool to_boolean(PyObject* object);
// For messages.
std::string type_name(PyObject* object);
std::string repr(PyObject* object);

// Gives a C++ object to Python, which can only hand it back.
template <typename Held>
Object wrap(std::unique_ptr<Held> held) {
  Object capsule(PyCapsule_New(held.get(), typeid(Held).name(), [](PyObject* ending) {
    delete static_cast<Held*>(PyCapsule_GetPointer(ending, typeid(Held).name()));
  }));
  std::ignore = held.release();
  return capsule;
}
template <typename Held>
Held& unwrap(PyObject* capsule) {
  void* held = PyCapsule_GetPointer(capsule, typeid(Held).name());
  if (held == nullptr) throw Raised();
  return *static_cast<Held*>(held);
}

// Runs `work` with the GIL released. If Python is shutting down, taking it back ends the thread by
// unwinding, which a destructor would not let pass.
template <typename Work>
void without_gil(const Work& work) {
  PyThreadState* const state = PyEval_SaveThread();
  std::exception_ptr failure;
  try {
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  PyEval_RestoreThread(state);
  if (failure) std::rethrow_exception(failure);
}

// Runs `work` on another thread. Meanwhile this one runs Python's signal handlers and `tick`, which
// also runs at the end. If either raises, it requests `stop` and waits for the work to notice.
void run_interruptibly(
    std::stop_source& stop, const std::function<void()>& work,
    const std::function<void()>& tick = [] {});

// Sets Python's error indicator, to one of the package's exceptions.
void set_error(const std::exception& error);

// What a function that Python calls returns.
template <typename Work>
PyObject* guarded(const Work& work) {
  try {
    return work().release();
  } catch (const Raised&) {
    return nullptr;
  } catch (const std::exception& error) {
    set_error(error);
    return nullptr;
  }
}

template <typename... Parameters, size_t... Indexes>
Object spread(Object (*function)(Parameters...), PyObject* const* arguments,
              std::index_sequence<Indexes...> /*indexes*/) {
  return function(arguments[Indexes]...);
}
template <typename... Parameters>
Object spread(Object (*function)(Parameters...), std::span<PyObject* const> arguments) {
  if (arguments.size() != sizeof...(Parameters)) refuse("a wrong number of arguments");
  return spread(function, arguments.data(), std::index_sequence_for<Parameters...>());
}

// Adds a function whose parameters are all PyObject*, and which returns an Object.
template <auto kFunction>
void define(PyObject* module, const char* name) {
  const auto entry = +[](PyObject* /*module*/, PyObject* const* arguments, Py_ssize_t count) {
    return guarded([&] { return spread(kFunction, {arguments, static_cast<size_t>(count)}); });
  };
  // NOLINTNEXTLINE(bugprone-casting-through-void): Python casts it back, as the flag tells it to.
  const auto untyped = reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(entry));
  static PyMethodDef definition{name, untyped, METH_FASTCALL, nullptr};
  const Object function(PyCFunction_NewEx(&definition, nullptr, nullptr));
  if (PyModule_AddObjectRef(module, name, function.get()) < 0) throw Raised();
}

}  // namespace shortlist::python
