__kernel void plain(__global float* y, __global int* copies, float slope) {
  const int x = get_global_id(0);
  y[x] += slope * (8 * x + 3);
  if (x < 4) copies[x] = 11 + x;
}
