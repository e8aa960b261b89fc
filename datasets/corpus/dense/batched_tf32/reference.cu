extern "C" __global__ void batched_reference(float* c, const float* a, const float* b, int size,
                                             int batch) {
  const int at = blockIdx.x * blockDim.x + threadIdx.x;
  if (at >= batch * size * size) return;
  const int col = at % size, base = at - at % (size * size);
  float sum = 0;
  for (int k = 0; k < size; k++) sum += a[at - col + k] * b[base + k * size + col];
  c[at] = sum;
}
