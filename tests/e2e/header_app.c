/* An app with nothing but an exported header and OpenCL.

   app run KERNEL PROBLEM            runs the choice, and prints its float outputs
   app check KERNEL PROBLEM FILE...  prints whether the choice is stale for these source files */

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>

#include "choices.h"

enum { kMostArguments = 64, kMostFileBytes = 1 << 16 };

static void check(cl_int status) {
  if (status == CL_SUCCESS) return;
  fprintf(stderr, "OpenCL error %d\n", status);
  exit(1);
}

static const char* read_file(const char* name, void* context) {
  FILE* file = fopen(name, "rb");
  (void)context;
  if (file == NULL) return NULL;
  char* text = calloc(kMostFileBytes + 1, 1);
  if (fread(text, 1, kMostFileBytes, file) == kMostFileBytes) exit(1);
  fclose(file);
  return text;
}

static cl_device_id find_cpu(void) {
  cl_platform_id platforms[8];
  cl_uint count = 0;
  cl_device_id device = NULL;
  check(clGetPlatformIDs(8, platforms, &count));
  for (cl_uint i = 0; i < count && device == NULL; ++i) {
    clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_CPU, 1, &device, NULL);
  }
  return device;
}

/* Element i holds i % 7. */
static cl_mem make_buffer(cl_context context, size_t bytes) {
  float* values = malloc(bytes);
  cl_int status;
  for (size_t i = 0; i < bytes / sizeof(float); ++i) values[i] = (float)(i % 7);
  cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, values, &status);
  check(status);
  free(values);
  return buffer;
}

static void run(const shortlist_saved_choice* choice, cl_device_id device) {
  cl_int status;
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  cl_program program =
      clCreateProgramWithSource(context, choice->program_count, choice->program, NULL, NULL);
  check(clBuildProgram(program, 1, &device, choice->build_options, NULL, NULL));
  cl_mem buffers[kMostArguments] = {NULL};
  for (unsigned i = 0; i < choice->argument_count; ++i) {
    if (choice->arguments[i].kind != SHORTLIST_SAVED_BUFFER) continue;
    buffers[i] = make_buffer(context, choice->arguments[i].size_bytes);
  }
  for (unsigned i = 0; i < choice->launch_count; ++i) {
    const shortlist_saved_launch* launch = &choice->launches[i];
    cl_kernel kernel = clCreateKernel(program, launch->kernel, &status);
    check(status);
    for (unsigned j = 0; j < launch->argument_count; ++j) {
      const shortlist_saved_argument* argument = &choice->arguments[launch->arguments[j]];
      const cl_mem* buffer = &buffers[launch->arguments[j]];
      check(*buffer != NULL ? clSetKernelArg(kernel, j, sizeof(cl_mem), buffer)
                            : clSetKernelArg(kernel, j, argument->size_bytes, argument->value));
    }
    check(clEnqueueNDRangeKernel(queue, kernel, launch->dimensions, NULL, launch->global_size,
                                 launch->local_size[0] ? launch->local_size : NULL, 0, NULL, NULL));
  }
  for (unsigned i = 0; i < choice->argument_count; ++i) {
    const shortlist_saved_argument* argument = &choice->arguments[i];
    if (argument->access != SHORTLIST_SAVED_OUT && argument->access != SHORTLIST_SAVED_IN_OUT) {
      continue;
    }
    float* values = malloc(argument->size_bytes);
    check(clEnqueueReadBuffer(queue, buffers[i], CL_TRUE, 0, argument->size_bytes, values, 0, NULL,
                              NULL));
    for (size_t j = 0; j < argument->size_bytes / sizeof(float); ++j) printf("%.9g\n", values[j]);
    free(values);
  }
}

int main(int count, char** words) {
  cl_device_id device = find_cpu();
  char name[256];
  char driver[256];
  int is_exact;
  check(clGetDeviceInfo(device, CL_DRIVER_VERSION, sizeof driver, driver, NULL));
  const shortlist_saved_choice* choice = shortlist_saved_nearest(
      words[2], shortlist_saved_device_name(device, name), driver, words[3], &is_exact);
  if (choice == NULL || !is_exact) {
    puts(choice == NULL ? "none" : choice->problem);
  } else if (strcmp(words[1], "run") == 0) {
    run(choice, device);
  } else {
    const char* texts[kMostArguments];
    for (int i = 4; i < count; ++i) texts[i - 4] = read_file(words[i], NULL);
    puts(shortlist_saved_is_stale(choice, count - 4, texts, read_file, NULL) ? "stale" : "fresh");
  }
  return 0;
}
