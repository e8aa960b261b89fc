// The types of the reference kernels, which share no other code with the variants. They compute in
// double precision where the device has it.

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double wide;
#else
typedef float wide;
#endif

#if DOUBLE
typedef double real;
#else
typedef float real;
#endif
