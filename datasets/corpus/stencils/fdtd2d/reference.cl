__kernel void h_reference(__global float* hx, __global float* hy, __global const float* ez,
                          __global const float* ch, int nx, int ny) {
  int i = get_global_id(0);
  if (i >= nx * ny) return;
  hx[i] -= ch[i] * ((i / nx + 1 < ny ? ez[i + nx] : 0.0f) - ez[i]);
  hy[i] += ch[i] * ((i % nx + 1 < nx ? ez[i + 1] : 0.0f) - ez[i]);
}

__kernel void e_reference(__global float* ez, __global const float* hx, __global const float* hy,
                          __global const float* ca, __global const float* cb, int nx, int ny) {
  int i = get_global_id(0);
  if (i >= nx * ny) return;
  float dhy = hy[i] - (i % nx > 0 ? hy[i - 1] : 0.0f);
  float dhx = hx[i] - (i / nx > 0 ? hx[i - nx] : 0.0f);
  ez[i] = ca[i] * ez[i] + cb[i] * (dhy - dhx);
}
