#pragma OPENCL EXTENSION cl_khr_fp64 : enable

__kernel void slices_reference(__global double4* slices, __global const float* data, int rows,
                               int cols) {
  int col = get_global_id(0), slice = get_global_id(1);
  double4 s = 0.0;
  for (int r = slice; r < rows; r += 32) {
    double x = data[r * cols + col];
    s += (double4)(x, x * x, x * x * x, x * x * x * x);
  }
  slices[slice * cols + col] = s;
}

__kernel void moments_reference(__global double4* stats, __global const double4* slices, int rows,
                                int cols) {
  int col = get_global_id(0);
  double4 s = 0.0;
  for (int slice = 0; slice < 32; slice++) s += slices[slice * cols + col] / (double)rows;
  double m = s.x, var = s.y - m * m;
  double m3 = s.z - 3 * m * s.y + 2 * m * m * m;
  double m4 = s.w - 4 * m * s.z + 6 * m * m * s.y - 3 * m * m * m * m;
  stats[col] = (double4)(m, var, m3 / (var * sqrt(var)), m4 / (var * var));
}
