// Goes before a source that both back ends share. That is in OpenCL C, and has one dimension.
typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;

#define __kernel extern "C" __global__
#define __global
#define __local __shared__
#define get_group_id(dimension) blockIdx.x
#define get_local_id(dimension) threadIdx.x
#define barrier(fence) __syncthreads()
#define as_float(bits) __uint_as_float(bits)
#define as_double(bits) __longlong_as_double(bits)
#define as_ulong(real) (ulong) __double_as_longlong(real)
