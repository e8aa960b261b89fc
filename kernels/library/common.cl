// What the built-ins share. DOUBLE is 1 for f64 problems.

#if DOUBLE
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define REAL double
#else
#define REAL float
#endif

#define PASTE_(a, b) a##b
#define PASTE(a, b) PASTE_(a, b)

// VECTOR(1) is the scalar type.
#define VECTOR(width) PASTE(real, width)
typedef REAL real;
typedef REAL real1;
typedef PASTE(REAL, 2) real2;
typedef PASTE(REAL, 4) real4;
typedef PASTE(REAL, 8) real8;
typedef PASTE(REAL, 16) real16;

// Helpers take constants as arguments, which only inlining turns into unrolled loops.
#define HELPER static inline __attribute__((always_inline))
