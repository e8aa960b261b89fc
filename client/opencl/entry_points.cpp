// The OpenCL functions that the library calls, so that it links no OpenCL library and a CUDA app
// needs none. Each passes the call to the OpenCL that the app has linked. If that is out of sight,
// as in a Python extension, it does what an ICD loader does, and calls through its handle's table.

#include <CL/cl_icd.h>
#include <dlfcn.h>

namespace {

template <typename Function, typename Handle>
Function* choose(void* linked, Handle handle, Function* cl_icd_dispatch::* entry) {
  if (linked != nullptr) return reinterpret_cast<Function*>(linked);
  return *reinterpret_cast<const cl_icd_dispatch* const*>(handle)->*entry;
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): these are types and lists of parameters.
#define SHORTLIST_ENTRY(Result, name, handle, parameters, ...)          \
  __attribute__((visibility("hidden"))) Result name parameters {        \
    static void* const linked = dlsym(RTLD_DEFAULT, #name);             \
    return choose(linked, handle, &cl_icd_dispatch::name)(__VA_ARGS__); \
  }
// NOLINTEND(bugprone-macro-parentheses)
#define SHORTLIST_COUNT(name, Handle) SHORTLIST_ENTRY(cl_int, name, handle, (Handle handle), handle)
#define SHORTLIST_INFO(name, Handle)                                                               \
  SHORTLIST_ENTRY(cl_int, name, handle,                                                            \
                  (Handle handle, cl_uint key, size_t size, void* value, size_t* written), handle, \
                  key, size, value, written)

SHORTLIST_COUNT(clReleaseCommandQueue, cl_command_queue)
SHORTLIST_COUNT(clReleaseContext, cl_context)
SHORTLIST_COUNT(clReleaseEvent, cl_event)
SHORTLIST_COUNT(clReleaseKernel, cl_kernel)
SHORTLIST_COUNT(clReleaseMemObject, cl_mem)
SHORTLIST_COUNT(clReleaseProgram, cl_program)
SHORTLIST_COUNT(clReleaseSampler, cl_sampler)
SHORTLIST_COUNT(clRetainCommandQueue, cl_command_queue)
SHORTLIST_COUNT(clRetainContext, cl_context)
SHORTLIST_COUNT(clRetainEvent, cl_event)

SHORTLIST_INFO(clGetCommandQueueInfo, cl_command_queue)
SHORTLIST_INFO(clGetDeviceInfo, cl_device_id)
SHORTLIST_INFO(clGetImageInfo, cl_mem)
SHORTLIST_INFO(clGetMemObjectInfo, cl_mem)
SHORTLIST_INFO(clGetPlatformInfo, cl_platform_id)

SHORTLIST_ENTRY(cl_int, clGetDeviceIDs, platform,
                (cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id* devices,
                 cl_uint* count),
                platform, type, room, devices, count)
SHORTLIST_ENTRY(cl_int, clBuildProgram, program,
                (cl_program program, cl_uint count, const cl_device_id* devices,
                 const char* options, void (*on_end)(cl_program, void*), void* data),
                program, count, devices, options, on_end, data)
SHORTLIST_ENTRY(cl_mem, clCreateBuffer, context,
                (cl_context context, cl_mem_flags flags, size_t size, void* host, cl_int* status),
                context, flags, size, host, status)
SHORTLIST_ENTRY(cl_kernel, clCreateKernel, program,
                (cl_program program, const char* name, cl_int* status), program, name, status)
SHORTLIST_ENTRY(cl_program, clCreateProgramWithBinary, context,
                (cl_context context, cl_uint count, const cl_device_id* devices,
                 const size_t* sizes, const unsigned char** binaries, cl_int* each, cl_int* status),
                context, count, devices, sizes, binaries, each, status)
SHORTLIST_ENTRY(cl_program, clCreateProgramWithSource, context,
                (cl_context context, cl_uint count, const char** texts, const size_t* sizes,
                 cl_int* status),
                context, count, texts, sizes, status)
SHORTLIST_ENTRY(cl_sampler, clCreateSampler, context,
                (cl_context context, cl_bool normalized, cl_addressing_mode addressing,
                 cl_filter_mode filter, cl_int* status),
                context, normalized, addressing, filter, status)
SHORTLIST_ENTRY(cl_int, clEnqueueCopyBuffer, queue,
                (cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                 size_t to_offset, size_t size, cl_uint waits, const cl_event* wait_for,
                 cl_event* event),
                queue, from, to, from_offset, to_offset, size, waits, wait_for, event)
SHORTLIST_ENTRY(cl_int, clEnqueueNDRangeKernel, queue,
                (cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t* offset,
                 const size_t* global, const size_t* local, cl_uint waits, const cl_event* wait_for,
                 cl_event* event),
                queue, kernel, dimensions, offset, global, local, waits, wait_for, event)
SHORTLIST_ENTRY(cl_int, clGetProgramBuildInfo, program,
                (cl_program program, cl_device_id device, cl_program_build_info key, size_t size,
                 void* value, size_t* written),
                program, device, key, size, value, written)
SHORTLIST_ENTRY(cl_int, clSetKernelArg, kernel,
                (cl_kernel kernel, cl_uint position, size_t size, const void* value), kernel,
                position, size, value)
SHORTLIST_ENTRY(cl_int, clSetMemObjectDestructorCallback, memory,
                (cl_mem memory, void (*on_release)(cl_mem, void*), void* data), memory, on_release,
                data)
SHORTLIST_ENTRY(cl_int, clWaitForEvents, *events, (cl_uint count, const cl_event* events), count,
                events)
