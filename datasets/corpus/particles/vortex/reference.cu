extern "C" __global__ void vortex_reference(float2* velocities, const float2* probes,
                                            const float4* vortices, int n, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  double u = 0, v = 0;
  for (int j = 0; j < count; j++) {
    const float dx = probes[i].x - vortices[j].x, dy = probes[i].y - vortices[j].y;
    const float swirl = vortices[j].z / (dx * dx + dy * dy + vortices[j].w);
    u -= dy * swirl;
    v += dx * swirl;
  }
  velocities[i] = make_float2(u, v);
}
