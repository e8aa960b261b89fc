#pragma OPENCL EXTENSION cl_khr_fp64 : enable

__kernel void reference(__global double *out, __global const double *volume,
                        __global const double *mask, int nx, int ny, int nz)
{
    int id = get_global_id(0);
    if (id >= nx * ny * nz) return;
    int x = id % nx, y = id / nx % ny, z = id / (nx * ny);
    double total = 0.0;
    for (int k = z - RADIUS; k <= z + RADIUS; k++)
        for (int j = y - RADIUS; j <= y + RADIUS; j++)
            for (int i = x - RADIUS; i <= x + RADIUS; i++) {
                int row = clamp(k, 0, nz - 1) * ny + clamp(j, 0, ny - 1);
                total += *mask++ * volume[row * nx + clamp(i, 0, nx - 1)];
            }
    out[id] = total;
}
