#pragma OPENCL EXTENSION cl_khr_fp64 : enable

__kernel void heat_reference(__global double* next, __global const double* temp,
                             __global const double* alpha, int nx, int ny, int nz) {
  int at = get_global_id(0);
  if (at >= nx * ny * nz) return;
  int x = at % nx, y = at / nx % ny, z = at / (nx * ny);
  int sy = nx + 2, sz = sy * (ny + 2);
  int c = (z + 1) * sz + (y + 1) * sy + x + 1;
  double sum = temp[c - 1] + temp[c + 1] + temp[c - sy] + temp[c + sy];
  sum += temp[c - sz] + temp[c + sz];
  next[at] = temp[c] + alpha[at] * (sum - 6.0 * temp[c]);
}
