#pragma OPENCL EXTENSION cl_khr_fp64 : enable

__kernel void reference(__global double *y, __global const double *x,
                        __global const double *residual, __global const double *gain,
                        __global const double *shift, int tokens, int width)
{
  int token = get_global_id(0), base = token * width;
  double mean = 0.0, variance = 0.0;

  if (token >= tokens)
    return;
  for (int i = 0; i < width; i++)
    mean += x[base + i] + residual[base + i];
  mean /= width;
  for (int i = 0; i < width; i++) {
    double d = x[base + i] + residual[base + i] - mean;
    variance += d * d;
  }
  double inverse = 1.0 / sqrt(variance / width + 1e-5);
  for (int i = 0; i < width; i++)
    y[base + i] = (x[base + i] + residual[base + i] - mean) * inverse * gain[i] + shift[i];
}
