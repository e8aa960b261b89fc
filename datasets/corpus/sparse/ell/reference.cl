#pragma OPENCL EXTENSION cl_khr_fp64 : enable

kernel void ell_reference(global const double *val, global const short *offset,
                          global const double *x, global double *y, int rows, int width) {
  const int r = get_global_id(0);
  if (r >= rows) return;
  double sum = 0.0;
  for (int s = 0; s < width; s++)
    sum += val[s * rows + r] * x[(r + offset[s * rows + r] + rows) % rows];
  y[r] = sum;
}
