/* Preloaded into workers, it gives any CPU the identity that the stored choices are keyed by. */

#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <string.h>

static cl_int answer(const void* bytes, size_t size, void* value, size_t* needed) {
  if (value != NULL) memcpy(value, bytes, size);
  if (needed != NULL) *needed = size;
  return CL_SUCCESS;
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t size, void* value,
                       size_t* needed) {
  __typeof__(&clGetDeviceInfo) real = dlsym(RTLD_NEXT, "clGetDeviceInfo");
  const cl_uint units = 2;
  cl_device_type type = 0;
  real(device, CL_DEVICE_TYPE, sizeof type, &type, NULL);
  if (type & CL_DEVICE_TYPE_CPU) {
    if (name == CL_DEVICE_NAME) return answer("Example CPU", sizeof "Example CPU", value, needed);
    if (name == CL_DRIVER_VERSION) return answer("1.0", sizeof "1.0", value, needed);
    if (name == CL_DEVICE_MAX_COMPUTE_UNITS) return answer(&units, sizeof units, value, needed);
  }
  return real(device, name, size, value, needed);
}
