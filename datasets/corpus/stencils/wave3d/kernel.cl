/* cur is padded by RADIUS cells on every side. Each work-item updates PER_Y columns of PER_Z
 * cells, holding a whole column and its z halo in registers. */
#if COEF_CONSTANT
#define COEF_SPACE __constant
#else
#define COEF_SPACE __global const
#endif

#define BRICK_X (WG_X + 2 * RADIUS)
#define BRICK_Y (WG_Y * PER_Y + 2 * RADIUS)
#define BRICK_Z (WG_Z * PER_Z + 2 * RADIUS)

__kernel void wave_step(__global float *restrict next, __global const float *restrict cur,
                        __global const float *restrict prev,
                        __global const float *restrict courant2, COEF_SPACE float *coef,
                        const int nx, const int ny, const int nz)
{
  const int3 lid = (int3)((int)get_local_id(0), (int)get_local_id(1), (int)get_local_id(2));
  const int3 org = (int3)((int)get_group_id(0) * WG_X, (int)get_group_id(1) * WG_Y * PER_Y,
                          (int)get_group_id(2) * WG_Z * PER_Z);
  const int px = nx + 2 * RADIUS, py = ny + 2 * RADIUS, pz = nz + 2 * RADIUS;

#if BRICK
  __local float brick[BRICK_Z * BRICK_Y * (BRICK_X + SKEW)];
  const int sy = BRICK_X + SKEW, sz = BRICK_Y * sy;
  for (int k = lid.z; k < min(BRICK_Z, pz - org.z); k += WG_Z)
    for (int j = lid.y; j < min(BRICK_Y, py - org.y); j += WG_Y)
      for (int i = lid.x; i < min(BRICK_X, px - org.x); i += WG_X)
        brick[k * sz + j * sy + i] = cur[((org.z + k) * py + org.y + j) * px + org.x + i];
  barrier(CLK_LOCAL_MEM_FENCE);
  __local const float *field = brick;
#else
  const int sy = px, sz = px * py;
  __global const float *field = cur + org.z * sz + org.y * sy + org.x;
#endif

  const int x = org.x + lid.x, z0 = org.z + lid.z * PER_Z;
  if (x >= nx || z0 >= nz)
    return;

  for (int c = 0; c < PER_Y; ++c) {
    const int j = lid.y + c * WG_Y, y = org.y + j;
    if (y >= ny)
      break;
    const int foot = lid.z * PER_Z * sz + (j + RADIUS) * sy + lid.x + RADIUS;

    float column[PER_Z + 2 * RADIUS];
#pragma unroll
    for (int k = 0; k < PER_Z + 2 * RADIUS; ++k)
      column[k] = z0 + k < pz ? field[foot + k * sz] : 0.0f;

#pragma unroll
    for (int k = 0; k < PER_Z; ++k) {
      if (z0 + k < nz) {
        const int mid = foot + (k + RADIUS) * sz;
        float lap = coef[0] * column[k + RADIUS];
#pragma unroll
        for (int r = 1; r <= RADIUS; ++r)
          lap += coef[r] * (field[mid - r] + field[mid + r] + field[mid - r * sy] +
                            field[mid + r * sy] + column[k + RADIUS - r] + column[k + RADIUS + r]);
        const int at = ((z0 + k) * ny + y) * nx + x;
        next[at] = 2.0f * column[k + RADIUS] - prev[at] + courant2[at] * lap;
      }
    }
  }
}
