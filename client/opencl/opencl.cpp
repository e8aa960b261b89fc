#include "client/opencl/opencl.h"

#include <fmt/core.h>

#include "shortlist/error.h"

namespace shortlist::client {
namespace {

// The errors that an app can cause, or a device run into, in the calls that we make.
const char* error_name(cl_int status) {
#define SHORTLIST_NAME(code) \
  case code:                 \
    return #code
  switch (status) {
    SHORTLIST_NAME(CL_BUILD_PROGRAM_FAILURE);
    SHORTLIST_NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    SHORTLIST_NAME(CL_INVALID_BUFFER_SIZE);
    SHORTLIST_NAME(CL_INVALID_COMMAND_QUEUE);
    SHORTLIST_NAME(CL_INVALID_CONTEXT);
    SHORTLIST_NAME(CL_INVALID_EVENT);
    SHORTLIST_NAME(CL_INVALID_EVENT_WAIT_LIST);
    SHORTLIST_NAME(CL_INVALID_MEM_OBJECT);
    SHORTLIST_NAME(CL_INVALID_WORK_GROUP_SIZE);
    SHORTLIST_NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE);
    SHORTLIST_NAME(CL_MISALIGNED_SUB_BUFFER_OFFSET);
    SHORTLIST_NAME(CL_OUT_OF_HOST_MEMORY);
    SHORTLIST_NAME(CL_OUT_OF_RESOURCES);
    default:
      return "OpenCL error";
  }
#undef SHORTLIST_NAME
}

std::string build_log(cl_program program, cl_device_id device) {
  size_t size = 0;
  clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, nullptr, &size);
  std::string log(size, '\0');
  clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, log.data(), nullptr);
  return log.substr(0, log.find('\0'));
}

Owned<cl_program> load_binary(cl_context context, cl_device_id device, const v1::Program& program) {
  if (program.binary().empty()) return nullptr;
  const auto* bytes = reinterpret_cast<const unsigned char*>(program.binary().data());
  const size_t size = program.binary().size();
  Owned<cl_program> loaded(
      clCreateProgramWithBinary(context, 1, &device, &size, &bytes, nullptr, nullptr));
  if (loaded && clBuildProgram(loaded.get(), 1, &device, program.build_options().c_str(), nullptr,
                               nullptr) != CL_SUCCESS) {
    return nullptr;
  }
  return loaded;
}

}  // namespace

void throw_opencl_error(cl_int status, std::string_view what) {
  throw Error(Error::Code::kOpenCl,
              fmt::format("{} failed: {} ({})", what, error_name(status), status));
}

CommandQueue::CommandQueue(cl_command_queue queue) {
  if (queue == nullptr) throw Error(Error::Code::kBadInput, "the command queue is null");
  check(clRetainCommandQueue(queue), "clRetainCommandQueue");
  handle.reset(queue);
  const auto read = [queue](cl_command_queue_info name, size_t size, void* value) {
    check(clGetCommandQueueInfo(queue, name, size, value, nullptr), "clGetCommandQueueInfo");
  };
  cl_command_queue_properties properties = 0;
  read(CL_QUEUE_CONTEXT, sizeof(cl_context), static_cast<void*>(&context));
  read(CL_QUEUE_DEVICE, sizeof(cl_device_id), static_cast<void*>(&device));
  read(CL_QUEUE_PROPERTIES, sizeof properties, &properties);
  out_of_order = (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0;
  cl_device_type type = 0;
  cl_bool is_unified = CL_FALSE;
  check(clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof type, &type, nullptr), "clGetDeviceInfo");
  // A driver of OpenCL 2 or later need not answer.
  clGetDeviceInfo(device, CL_DEVICE_HOST_UNIFIED_MEMORY, sizeof is_unified, &is_unified, nullptr);
  shares_memory = (type & CL_DEVICE_TYPE_CPU) != 0 || is_unified == CL_TRUE;
}

Owned<cl_program> build_program(cl_context context, cl_device_id device,
                                const v1::Program& program) {
  if (Owned<cl_program> loaded = load_binary(context, device, program)) return loaded;
  const char* source = program.source().data();
  const size_t size = program.source().size();
  auto built =
      create("clCreateProgramWithSource", clCreateProgramWithSource, context, 1U, &source, &size);
  const cl_int status =
      clBuildProgram(built.get(), 1, &device, program.build_options().c_str(), nullptr, nullptr);
  if (status == CL_SUCCESS) return built;
  throw Error(Error::Code::kOpenCl,
              fmt::format("the app's driver cannot build the chosen config: {} ({})\n{}",
                          error_name(status), status, build_log(built.get(), device)));
}

}  // namespace shortlist::client
