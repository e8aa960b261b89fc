__kernel void sqdist_reference(__global const float *x, __global const float *y,
                               __global float *dist, int nx, int ny, int dim) {
  const int j = get_global_id(0), i = get_global_id(1);
  if (i >= nx || j >= ny) return;
  float sum = 0.0f;
  for (int d = 0; d < dim; d++) {
    const float diff = x[i * dim + d] - y[j * dim + d];
    sum += diff * diff;
  }
  dist[i * ny + j] = sum;
}
