/* The drivers' handles, so that no app needs the headers of a driver that it does not use.
 * OpenCL's own header is included if it is there, unless SHORTLIST_NO_OPENCL is defined. */
#ifndef SHORTLIST_HANDLES_H
#define SHORTLIST_HANDLES_H

#include <stdint.h>

#if !defined(SHORTLIST_NO_OPENCL) && defined(__has_include)
#if !__has_include(<CL/cl.h>)
#define SHORTLIST_NO_OPENCL
#endif
#endif

#ifdef SHORTLIST_NO_OPENCL
typedef struct _cl_command_queue* cl_command_queue;
typedef struct _cl_event* cl_event;
typedef struct _cl_mem* cl_mem;
#else
#include <CL/cl.h>
#endif

/* Both CUstream and cudaStream_t point to this. */
struct CUstream_st;

#endif
