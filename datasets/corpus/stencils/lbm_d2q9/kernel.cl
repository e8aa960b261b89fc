// A cell holds its nine populations side by side, so direct accesses have a stride of nine.
// Direction q moves by (q % 3 - 1, q / 3 - 1), and its opposite is 8 - q. The grid is periodic.
#define SOLID 0
#define HALO_X (DIM_X + 2)
#define HALO_Y (DIM_Y + 2)

#if STAGE_IN == 2  // one plane for each direction
#define SLOT(row, col, q) (((q) * HALO_Y + (row)) * HALO_X + (col))
#else
#define SLOT(row, col, q) (((row) * HALO_X + (col)) * 9 + (q))
#endif

typedef struct { float f[9]; } Cell;

int wrap(int v, int n) { return v < 0 ? n - 1 : (v >= n ? 0 : v); }

void collide(Cell* c, float omega) {
  float rho = 0.0f;
  float2 u = (float2)(0.0f);
#pragma unroll Q_UNROLL
  for (int q = 0; q < 9; q++) {
    rho += c->f[q];
    u += c->f[q] * (float2)((float)(q % 3 - 1), (float)(q / 3 - 1));
  }
  u /= rho;
  const float rest = 1.0f - 1.5f * dot(u, u);
#pragma unroll Q_UNROLL
  for (int q = 0; q < 9; q++) {
    const float weight = q == 4 ? 4.0f / 9.0f : (q & 1 ? 1.0f / 9.0f : 1.0f / 36.0f);
    const float eu = (q % 3 - 1) * u.x + (q / 3 - 1) * u.y;
    c->f[q] += omega * (weight * rho * (rest + eu * (3.0f + 4.5f * eu)) - c->f[q]);
  }
}

__kernel void stream_collide(__global float* dst, __global const float* src,
                             __global const uchar* material, float omega, int nx, int ny) {
#if STAGE_IN
  __local float incoming[HALO_X * HALO_Y * 9];
#endif
#if STAGE_OUT
  __local float outgoing[DIM_Y][DIM_X * 9];
#endif
  const int lx = get_local_id(0), ly = get_local_id(1);
  const int left = get_group_id(0) * DIM_X, x = left + lx;
  const int width = min(DIM_X, nx - left);

  // The grid's rows are dealt out to the groups a tile at a time.
  for (int top = get_group_id(1) * DIM_Y; top < ny; top += get_global_size(1)) {
    const int y = top + ly;
#if STAGE_IN
    for (int row = ly; row < min(DIM_Y, ny - top) + 2; row += DIM_Y) {
      const int line = wrap(top + row - 1, ny) * nx;
      for (int k = lx; k < (width + 2) * 9; k += DIM_X)
        incoming[SLOT(row, k / 9, k % 9)] = src[(line + wrap(left + k / 9 - 1, nx)) * 9 + k % 9];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    if (x < nx && y < ny) {
      Cell c;
#pragma unroll Q_UNROLL
      for (int q = 0; q < 9; q++) {
#if STAGE_IN
        c.f[q] = incoming[SLOT(ly + 2 - q / 3, lx + 2 - q % 3, q)];
#else
        c.f[q] = src[(wrap(y + 1 - q / 3, ny) * nx + wrap(x + 1 - q % 3, nx)) * 9 + q];
#endif
      }
      const bool wall = material[y * nx + x] == SOLID;
      if (!wall) collide(&c, omega);
#pragma unroll Q_UNROLL
      for (int q = 0; q < 9; q++) {
        const float v = wall ? c.f[8 - q] : c.f[q];
#if STAGE_OUT
        outgoing[ly][lx * 9 + q] = v;
#else
        dst[(y * nx + x) * 9 + q] = v;
#endif
      }
    }
#if STAGE_OUT
    barrier(CLK_LOCAL_MEM_FENCE);
    if (y < ny)
      for (int k = lx; k < width * 9; k += DIM_X) dst[(y * nx + left) * 9 + k] = outgoing[ly][k];
#endif
#if STAGE_IN != 0 || STAGE_OUT != 0
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
  }
}
