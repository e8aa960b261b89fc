extern "C" __global__ void thermal_reference(float* next, const float* heat, const float* power,
                                             int nx, int ny) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y, at = y * nx + x;
  if (x >= nx) return;
  float around = 0;
  if (x > 0) around += heat[at - 1];
  if (x < nx - 1) around += heat[at + 1];
  if (y > 0) around += heat[at - nx];
  if (y < ny - 1) around += heat[at + nx];
  next[at] = 0.6f * heat[at] + 0.1f * around + power[at];
}
