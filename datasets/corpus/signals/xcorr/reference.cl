#pragma OPENCL EXTENSION cl_khr_fp64 : enable

// A group of 32 for each lag.
__kernel void xcorr_reference(__global double* r, __global const double* a,
                              __global const double* b, int n) {
  __local double sums[32];
  int lag = get_group_id(0), lane = get_local_id(0);
  double sum = 0;
  for (int i = lane; i < n; i += 32) sum += a[i] * b[i + lag];
  sums[lane] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (lane != 0) return;
  for (int k = 1; k < 32; k++) sum += sums[k];
  r[lag] = sum;
}
