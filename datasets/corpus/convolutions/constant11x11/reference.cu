extern "C" __global__ void convolve_reference(float* output, const float* input,
                                              const float* filter, int width) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y;
  if (x >= width) return;
  float sum = 0;
  for (int fy = 0; fy < 11; fy++)
    for (int fx = 0; fx < 11; fx++)
      sum += input[(y + fy) * (width + 10) + x + fx] * filter[fy * 11 + fx];
  output[y * width + x] = sum;
}
