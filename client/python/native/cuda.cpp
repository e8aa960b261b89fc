// What the package needs of CUDA besides launches.

#include <dlpack/dlpack.h>
#include <fmt/core.h>

#include "client/python/native/handle.h"
#include "client/python/native/module.h"
#include "kernels/cuda/driver.h"

namespace shortlist::python {
namespace {

using kernels::cuda::driver;

// CU_EVENT_DISABLE_TIMING
constexpr unsigned kUntimed = 2;
// DLPack's kDLBool, which is newer than Debian 12's header.
constexpr int kDlpackBoolean = 6;

// Makes a stream's context current while it lasts. It finds the one that cuda::wrap does.
class InContext {
 public:
  explicit InContext(const Handle& handle) : stream(static_cast<CUstream_st*>(handle.address)) {
    CUctx_st* context = nullptr;
    if (handle.device || driver().stream_get_context.attempt(stream, &context) != 0) {
      retained_ = handle.device.value_or(0);
      driver().primary_context_retain(&context, *retained_);
    }
    driver().context_push(context);
  }
  ~InContext() {
    CUctx_st* context = nullptr;
    driver().context_pop.attempt(&context);
    if (retained_) driver().primary_context_release.attempt(*retained_);
  }
  InContext(const InContext&) = delete;
  InContext& operator=(const InContext&) = delete;

  CUstream_st* const stream;

 private:
  std::optional<int> retained_;
};

struct Memory {
  Memory(const Handle& on, size_t size) : handle(on), bytes(size) {}
  ~Memory() { driver().free.attempt(address); }

  Handle handle;
  size_t bytes;
  kernels::cuda::Address address = 0;
};

Object copy_to_cuda(PyObject* handle, PyObject* data) {
  const std::string_view bytes = to_text(data);
  auto memory = std::make_unique<Memory>(Handle(handle), bytes.size());
  const InContext context(memory->handle);
  without_gil([&] {
    driver().allocate(&memory->address, bytes.size());
    driver().copy_to_device(memory->address, bytes.data(), bytes.size(), context.stream);
    driver().stream_synchronize(context.stream);
  });
  const kernels::cuda::Address address = memory->address;
  return Object(Py_BuildValue("OK", wrap(std::move(memory)).get(), address));
}

Object copy_from_cuda(PyObject* capsule) {
  const Memory& memory = unwrap<Memory>(capsule);
  Object bytes(PyBytes_FromStringAndSize(nullptr, memory.bytes));
  char* data = PyBytes_AsString(bytes.get());
  const InContext context(memory.handle);
  without_gil([&] {
    driver().copy_to_host(data, memory.address, memory.bytes, context.stream);
    driver().stream_synchronize(context.stream);
  });
  return bytes;
}

Object order_streams(PyObject* first, PyObject* then) {
  auto* earlier = static_cast<CUstream_st*>(to_pointer(first));
  const InContext context{Handle(then)};
  CUevent_st* event = nullptr;
  driver().event_create(&event, kUntimed);
  const std::shared_ptr<CUevent_st> owner(
      event, [](CUevent_st* ending) { driver().event_destroy.attempt(ending); });
  driver().event_record(event, earlier);
  driver().stream_wait_event(context.stream, event, 0);
  return none();
}

// As NumPy and PyTorch name it.
std::string dtype_name(const DLDataType& type) {
  const auto named = [&](const char* kind) {
    const std::string lanes = type.lanes == 1 ? "" : fmt::format("x{}", type.lanes);
    return fmt::format("{}{}{}", kind, type.bits, lanes);
  };
  switch (type.code) {
    case kDLInt:
      return named("int");
    case kDLUInt:
      return named("uint");
    case kDLFloat:
      return named("float");
    case kDLBfloat:
      return named("bfloat");
    case kDLComplex:
      return named("complex");
    case kDlpackBoolean:
      return "bool";
    default:
      return fmt::format("DLPack's type {}", type.code);
  }
}

Object to_tuple(const int64_t* numbers, int count) {
  Object tuple(PyTuple_New(count));
  for (int i = 0; i < count; ++i) {
    PyTuple_SetItem(tuple.get(), i, Object(PyLong_FromLong(numbers[i])).release());
  }
  return tuple;
}

// The capsule is left unconsumed, so that its own end frees the tensor.
Object read_dlpack(PyObject* capsule) {
  const auto* managed = static_cast<DLManagedTensor*>(PyCapsule_GetPointer(capsule, "dltensor"));
  if (managed == nullptr) throw Raised();
  const DLTensor& tensor = managed->dl_tensor;
  const kernels::cuda::Address address =
      reinterpret_cast<uintptr_t>(tensor.data) + tensor.byte_offset;
  const Object strides = tensor.strides == nullptr ? none() : to_tuple(tensor.strides, tensor.ndim);
  // Interned, since a parameter knows a type again by its address.
  const Object dtype(PyUnicode_InternFromString(dtype_name(tensor.dtype).c_str()));
  return Object(Py_BuildValue("KOOO", address, dtype.get(),
                              to_tuple(tensor.shape, tensor.ndim).get(), strides.get()));
}

}  // namespace

int cuda_ordinal(const Handle& stream) {
  const InContext context(stream);
  int device = 0;
  driver().context_get_device(&device);
  return device;
}

void define_cuda(PyObject* module) {
  define<copy_to_cuda>(module, "copy_to_cuda");
  define<copy_from_cuda>(module, "copy_from_cuda");
  define<order_streams>(module, "order_streams");
  define<read_dlpack>(module, "read_dlpack");
}

}  // namespace shortlist::python
