#pragma OPENCL EXTENSION cl_khr_fp64 : enable

// temp has one ghost layer on every side. A work-item keeps the z neighbours of its columns in
// registers. The x and y neighbours come from global memory (planes = 0), from a local plane (1),
// or from two alternating planes, which saves a barrier (2).
#define tile_h (block_y * rows)

__kernel void heat_step(__global double* next, __global const double* temp,
                        __global const double* alpha, int nx, int ny, int nz)
{
    const int tx = get_local_id(0), ty = get_local_id(1) * rows;
    const int x = get_global_id(0), y = get_global_id(1) * rows;
    const int z_begin = get_global_id(2) * z_chunk;
    const int z_end = min(z_begin + z_chunk, nz);
    const int pitch = nx + 2, slab = pitch * (ny + 2);
#if planes
    __local double tile[planes][tile_h + 2][block_x + 2];
#else
    if (x >= nx || y >= ny) return;
#endif

    // Columns past the edge sit on the ghost layer, where their neighbours expect them.
    int column[rows];
    double below[rows], here[rows];
    __global const double* p = temp + (z_begin + 1) * slab;
    for (int r = 0; r < rows; r++) {
        column[r] = (min(y + r, ny) + 1) * pitch + min(x, nx) + 1;
        below[r] = p[column[r] - slab];
        here[r] = p[column[r]];
    }

#pragma unroll z_unroll
    for (int z = z_begin; z < z_end; z++) {
#if planes
        const int b = z % planes;
        for (int r = 0; r < rows; r++) {
            tile[b][ty + r + 1][tx + 1] = here[r];
            if (tx == 0) tile[b][ty + r + 1][0] = p[column[r] - 1];
            if (tx == block_x - 1 && x < nx) tile[b][ty + r + 1][tx + 2] = p[column[r] + 1];
        }
        if (ty == 0) tile[b][0][tx + 1] = p[column[0] - pitch];
        if (ty + rows == tile_h && y + rows <= ny)
            tile[b][tile_h + 1][tx + 1] = p[column[rows - 1] + pitch];
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
#pragma unroll
        for (int r = 0; r < rows; r++) {
            const double above = p[column[r] + slab];
            if (x < nx && y + r < ny) {
#if planes
                const double ring = tile[b][ty + r + 1][tx] + tile[b][ty + r + 1][tx + 2] +
                                    tile[b][ty + r][tx + 1] + tile[b][ty + r + 2][tx + 1];
#else
                const double ring = p[column[r] - 1] + p[column[r] + 1] +
                                    p[column[r] - pitch] + p[column[r] + pitch];
#endif
                const int at = (z * ny + y + r) * nx + x;
                next[at] = here[r] + alpha[at] * (ring + below[r] + above - 6.0 * here[r]);
            }
            below[r] = here[r];
            here[r] = above;
        }
#if planes == 1
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
        p += slab;
    }
}
