/* A CUDA app that has only the exported header. It fills each buffer of floats with i % 7, runs a
 * choice that has no clusters, and prints its outputs.
 *
 *   header_cuda_app KERNEL NVRTC_OPTION... */

#include <cuda.h>
#include <nvrtc.h>
#include <stdio.h>

#include "choices.h"

enum { kMostArguments = 64, kMostOptions = 64 };

#define CHECK(call) check((call) == 0, #call)

static void check(int is_met, const char* what) {
  if (is_met) return;
  fprintf(stderr, "error: %s\n", what);
  exit(1);
}

static nvrtcProgram compile(const shortlist_saved_choice* choice, int count, char** more) {
  size_t size = 1;
  for (unsigned i = 0; i < choice->program_count; ++i) size += strlen(choice->program[i]);
  char* source = calloc(size, 1);
  for (unsigned i = 0; i < choice->program_count; ++i) strcat(source, choice->program[i]);
  nvrtcProgram program;
  CHECK(nvrtcCreateProgram(&program, source, choice->kernel, (int)choice->header_count,
                           choice->header_texts, choice->header_names));
  free(source);
  for (unsigned i = 0; i < choice->name_count; ++i) {
    CHECK(nvrtcAddNameExpression(program, choice->names[i]));
  }
  const char* options[kMostOptions];
  int used = 0;
  check(choice->option_count + count <= kMostOptions, "too many options");
  for (unsigned i = 0; i < choice->option_count; ++i) options[used++] = choice->options[i];
  for (int i = 0; i < count; ++i) options[used++] = more[i];
  if (nvrtcCompileProgram(program, used, options) != NVRTC_SUCCESS) {
    CHECK(nvrtcGetProgramLogSize(program, &size));
    char* log = malloc(size);
    CHECK(nvrtcGetProgramLog(program, log));
    check(0, log);
  }
  return program;
}

static CUmodule load(nvrtcProgram program) {
  size_t size;
  CHECK(nvrtcGetPTXSize(program, &size));
  char* ptx = malloc(size);
  CHECK(nvrtcGetPTX(program, ptx));
  CUmodule module;
  CHECK(cuModuleLoadData(&module, ptx));
  free(ptx);
  return module;
}

static CUdeviceptr place_of(const shortlist_saved_argument* argument, nvrtcProgram program,
                            CUmodule module) {
  CUdeviceptr address;
  const char* name = argument->symbol;
  if (name == NULL) {
    CHECK(cuMemAlloc(&address, argument->size_bytes));
    return address;
  }
  if (strchr(name, ':') != NULL) {
    char expression[1024];
    snprintf(expression, sizeof expression, "&%s", name);
    CHECK(nvrtcGetLoweredName(program, expression, &name));
  }
  size_t size;
  CHECK(cuModuleGetGlobal(&address, &size, module, name));
  return address;
}

int main(int argc, char** argv) {
  check(argc >= 2, "no kernel is named");
  CUcontext context;
  char device[256];
  CHECK(cuInit(0));
  CHECK(cuDevicePrimaryCtxRetain(&context, 0));
  CHECK(cuCtxSetCurrent(context));
  CHECK(cuDeviceGetName(device, sizeof device, 0));
  const shortlist_saved_choice* choice = shortlist_saved_find_cuda(argv[1], device, NULL);
  check(choice != NULL && choice->argument_count <= kMostArguments, "no choice fits");
  nvrtcProgram program = compile(choice, argc - 2, argv + 2);
  CUmodule module = load(program);

  CUdeviceptr buffers[kMostArguments] = {0};
  for (unsigned i = 0; i < choice->argument_count; ++i) {
    const shortlist_saved_argument* argument = &choice->arguments[i];
    if (argument->kind != SHORTLIST_SAVED_BUFFER) continue;
    float* contents = malloc(argument->size_bytes);
    for (size_t j = 0; j < argument->size_bytes / sizeof(float); ++j) contents[j] = (float)(j % 7);
    buffers[i] = place_of(argument, program, module);
    CHECK(cuMemcpyHtoD(buffers[i], contents, argument->size_bytes));
    free(contents);
  }

  for (unsigned i = 0; i < choice->launch_count; ++i) {
    const shortlist_saved_launch* launch = &choice->launches[i];
    const char* name;
    CUfunction function;
    CHECK(nvrtcGetLoweredName(program, launch->kernel, &name));
    CHECK(cuModuleGetFunction(&function, module, name));
    void* values[kMostArguments];
    for (unsigned j = 0; j < launch->argument_count; ++j) {
      const unsigned index = launch->arguments[j];
      values[j] = buffers[index] != 0 ? &buffers[index] : (void*)choice->arguments[index].value;
    }
    CHECK(cuLaunchKernel(function, launch->grid[0], launch->grid[1], launch->grid[2],
                         launch->block[0], launch->block[1], launch->block[2], launch->shared_bytes,
                         NULL, values, NULL));
  }

  for (unsigned i = 0; i < choice->argument_count; ++i) {
    const shortlist_saved_argument* argument = &choice->arguments[i];
    if (buffers[i] == 0 || argument->access != SHORTLIST_SAVED_OUT) continue;
    float* contents = malloc(argument->size_bytes);
    CHECK(cuMemcpyDtoH(contents, buffers[i], argument->size_bytes));
    for (size_t j = 0; j < argument->size_bytes / sizeof(float); ++j) printf("%g\n", contents[j]);
    free(contents);
  }
  return 0;
}
