__kernel void wave_reference(__global float* next, __global const float* cur,
                             __global const float* prev, __global const float* courant2,
                             __global const float* coef, int nx, int ny, int nz) {
  int at = get_global_id(0);
  if (at >= nx * ny * nz) return;
  int x = at % nx, y = at / nx % ny, z = at / (nx * ny);
  int sy = nx + 8, sz = sy * (ny + 8);
  int c = (z + 4) * sz + (y + 4) * sy + x + 4;
  float lap = coef[0] * cur[c];
  for (int r = 1; r <= 4; r++) {
    lap += coef[r] * (cur[c - r] + cur[c + r]);
    lap += coef[r] * (cur[c - r * sy] + cur[c + r * sy]);
    lap += coef[r] * (cur[c - r * sz] + cur[c + r * sz]);
  }
  next[at] = 2.0f * cur[c] - prev[at] + courant2[at] * lap;
}
