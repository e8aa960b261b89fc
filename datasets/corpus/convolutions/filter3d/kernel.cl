#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define SIDE (2 * RADIUS + 1)
#define SX (BLOCK_X + 2 * RADIUS)
#define SY (BLOCK_Y + 2 * RADIUS)
#define SZ (BLOCK_Z * DEPTH + 2 * RADIUS)

#if CONSTANT_MASK
#define MASK_SPACE __constant
#else
#define MASK_SPACE __global const
#endif

#define VOXEL(x, y, z) \
    volume[(clamp(z, 0, nz - 1) * ny + clamp(y, 0, ny - 1)) * nx + clamp(x, 0, nx - 1)]

// A work-item filters DEPTH voxels along z, which share each column that it loads.
__kernel void filter3d(__global double *out, __global const double *volume,
                       MASK_SPACE double *mask, int nx, int ny, int nz)
{
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2) * DEPTH;

#if USE_TILE
    __local double brick[SZ][SY][SX + TILE_PAD];
    int lx = get_local_id(0), ly = get_local_id(1), lz = get_local_id(2);
    int cx = x - lx - RADIUS, cy = y - ly - RADIUS, cz = z - lz * DEPTH - RADIUS;
    for (int k = lz; k < SZ; k += BLOCK_Z)
        for (int j = ly; j < SY; j += BLOCK_Y)
            for (int i = lx; i < SX; i += BLOCK_X)
                brick[k][j][i] = VOXEL(cx + i, cy + j, cz + k);
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    if (x >= nx || y >= ny || z >= nz) return;

    double total[DEPTH];
    for (int d = 0; d < DEPTH; d++) total[d] = 0.0;

#pragma unroll UNROLL_Y
    for (int j = 0; j < SIDE; j++) {
#pragma unroll
        for (int i = 0; i < SIDE; i++) {
            double column[DEPTH + 2 * RADIUS];
#pragma unroll
            for (int k = 0; k < DEPTH + 2 * RADIUS; k++) {
#if USE_TILE
                column[k] = brick[lz * DEPTH + k][ly + j][lx + i];
#else
                column[k] = VOXEL(x + i - RADIUS, y + j - RADIUS, z + k - RADIUS);
#endif
            }
#pragma unroll
            for (int k = 0; k < SIDE; k++) {
                double m = mask[(k * SIDE + j) * SIDE + i];
#pragma unroll
                for (int d = 0; d < DEPTH; d++) total[d] += m * column[d + k];
            }
        }
    }

#pragma unroll
    for (int d = 0; d < DEPTH; d++)
        if (z + d < nz) out[((z + d) * ny + y) * nx + x] = total[d];
}
