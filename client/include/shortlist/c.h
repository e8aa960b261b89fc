/* The C API. It mirrors the C++ library, whose headers have the details.
 *
 * The ABI is stable: later versions add functions, constants and fields at the end of
 * shortlist_options, and change nothing that is here. Handles are safe to share among threads,
 * but for a kernel while its data is being set. Releasing NULL does nothing. */
#ifndef SHORTLIST_C_H
#define SHORTLIST_C_H

#include <stddef.h>
#include <stdint.h>

#include "shortlist/handles.h"

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-*,readability-identifier-naming,performance-enum-size): this is C. */

typedef struct shortlist_client shortlist_client;
typedef struct shortlist_kernel shortlist_kernel;
typedef struct shortlist_plan shortlist_plan;

/* What a call that can fail returns. Such a call sets its result to NULL. */
typedef int32_t shortlist_status;
enum {
  SHORTLIST_OK = 0,
  SHORTLIST_FAILED = 1,
  SHORTLIST_BAD_INPUT = 2,
  SHORTLIST_UNAVAILABLE = 3,
  SHORTLIST_OPENCL_ERROR = 4,
  SHORTLIST_CUDA_ERROR = 5
};
/* The cause of this thread's last failure. It lasts until the next one. */
const char* shortlist_last_error(void);

/* `server` may be NULL, for SHORTLIST_SERVER or else the socket in SHORTLIST_HOME. */
shortlist_status shortlist_client_create(const char* server, shortlist_client** client);
void shortlist_client_release(shortlist_client* client);

/* A built-in's name, or else a spec file. */
shortlist_status shortlist_kernel_load(const char* name_or_file, shortlist_kernel** kernel);
/* A native spec and its source, as text. */
shortlist_status shortlist_kernel_from_text(const char* toml, const char* source,
                                            shortlist_kernel** kernel);
/* What an argument holds while it is tuned, and what an output must hold afterwards. The data must
 * stay as it is until the kernel's last shortlist_tune returns. */
shortlist_status shortlist_kernel_set_fill(shortlist_kernel* kernel, const char* argument,
                                           size_t size, const void* data);
shortlist_status shortlist_kernel_set_expected(shortlist_kernel* kernel, const char* argument,
                                               size_t size, const void* data);
void shortlist_kernel_release(shortlist_kernel* kernel);

/* Start from SHORTLIST_OPTIONS_INIT. A field that is 0 takes its default. */
typedef struct shortlist_options {
  uint32_t size;
  uint32_t flags;
  uint32_t top_k;
  uint32_t worker_memory_mib;
  uint64_t seed;
  uint64_t expected_launches;
  double seconds;
  double deadline_seconds;
  double trial_timeout_seconds;
  double compile_timeout_seconds;
  const char* strategy;
} shortlist_options;
#define SHORTLIST_OPTIONS_INIT {sizeof(shortlist_options), 0, 0, 0, 0, 0, 0, 0, 0, 0, NULL}
enum {
  SHORTLIST_BACKGROUND = 1,
  SHORTLIST_FORCE = 2,
  SHORTLIST_AUTOMATIC = 4,
  SHORTLIST_COLD_CACHE = 8,
  SHORTLIST_LEAST_ENERGY = 16,
  SHORTLIST_ALL_DEVICES = 32
};

/* `problem` is text such as "m=512,n=512,k=512". It and `options` may be NULL. */
shortlist_status shortlist_tune(shortlist_client* client, cl_command_queue queue,
                                const shortlist_kernel* kernel, const char* problem,
                                const shortlist_options* options, shortlist_plan** plan);

/* The last three arguments are as in clEnqueueNDRangeKernel. */
shortlist_status shortlist_plan_launch(shortlist_plan* plan, uint32_t memory_count,
                                       const cl_mem* memories, uint32_t wait_count,
                                       const cl_event* wait_for, cl_event* event);

/* The same two for a CUDA kernel. `stream` is a CUstream or a cudaStream_t, and a plan launches on
 * any stream of the context that it was tuned for. `buffers` are device pointers. */
shortlist_status shortlist_tune_cuda(shortlist_client* client, struct CUstream_st* stream,
                                     const shortlist_kernel* kernel, const char* problem,
                                     const shortlist_options* options, shortlist_plan** plan);
shortlist_status shortlist_plan_launch_cuda(shortlist_plan* plan, struct CUstream_st* stream,
                                            uint32_t buffer_count, void* const* buffers);

/* Changes a scalar for later launches. The last two arguments are as in clSetKernelArg. */
shortlist_status shortlist_plan_set(shortlist_plan* plan, const char* scalar, size_t size,
                                    const void* value);
/* SHORTLIST_UNAVAILABLE if a tuning in the background has not ended after that long. */
shortlist_status shortlist_plan_wait_for_tuning(shortlist_plan* plan, double seconds);

enum {
  SHORTLIST_MEASURED = 1,
  SHORTLIST_CACHED = 2,
  SHORTLIST_PREDICTED = 3,
  SHORTLIST_DEFAULT = 4
};
/* These five return 0 for a plan that is NULL. */
int32_t shortlist_plan_origin(const shortlist_plan* plan);
/* 0 if the config was not timed. */
double shortlist_plan_time_ms(const shortlist_plan* plan);
/* "NAME=value,...", one note a line, and one doubt a line. Like snprintf, they write at most `size`
 * bytes and return the whole text's length. */
size_t shortlist_plan_config(const shortlist_plan* plan, char* text, size_t size);
size_t shortlist_plan_notes(const shortlist_plan* plan, char* text, size_t size);
size_t shortlist_plan_doubts(const shortlist_plan* plan, char* text, size_t size);
void shortlist_plan_release(shortlist_plan* plan);

/* NOLINTEND(modernize-*,readability-identifier-naming,performance-enum-size) */

#ifdef __cplusplus
}
#endif

#endif
