// Direct summation. An atom is (x, y, z, charge), and the grid starts at (-1, -1, -1).
// atom_space: 0 reads atoms from global memory, 1 from constant memory, 2 through a local tile.
#if atom_space == 1
#define ATOM_PTR __constant float4*
#else
#define ATOM_PTR __global const float4* restrict
#endif
#define THREADS (block_x * block_y)
#define SOFTENING 0.01f

__kernel __attribute__((reqd_work_group_size(block_x, block_y, 1)))
void coulomb(__global float* restrict potential, ATOM_PTR atom, const int atoms, const int nx,
             const int ny, const float spacing)
{
    const int x_step = interleave ? block_x : 1;
    const int x0 = get_group_id(0) * block_x * points_x
                 + get_local_id(0) * (interleave ? 1 : points_x);
    const int y0 = get_global_id(1) * points_y;
    const int z = get_global_id(2);
    const float pz = z * spacing - 1.0f;

    float px[points_x], py[points_y], sum[points_y][points_x];
    for (int i = 0; i < points_x; i++) px[i] = (x0 + i * x_step) * spacing - 1.0f;
    for (int j = 0; j < points_y; j++) {
        py[j] = (y0 + j) * spacing - 1.0f;
        for (int i = 0; i < points_x; i++) sum[j][i] = 0.0f;
    }

#if atom_space == 2
    __local float4 tile[THREADS];
    const int tid = get_local_id(1) * block_x + get_local_id(0);
    for (int base = 0; base < atoms; base += THREADS) {
        const int count = min(THREADS, atoms - base);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (tid < count) tile[tid] = atom[base + tid];
        barrier(CLK_LOCAL_MEM_FENCE);
#else
    {
        const int count = atoms;
        ATOM_PTR tile = atom;
#endif
        #pragma unroll unroll_factor
        for (int k = 0; k < count; k++) {
            const float4 a = tile[k];
            const float dz2 = (pz - a.z) * (pz - a.z) + SOFTENING;
            #pragma unroll
            for (int j = 0; j < points_y; j++) {
                const float dyz2 = (py[j] - a.y) * (py[j] - a.y) + dz2;
                #pragma unroll
                for (int i = 0; i < points_x; i++) {
                    const float dx = px[i] - a.x;
                    sum[j][i] += a.w * rsqrt(dx * dx + dyz2);
                }
            }
        }
    }

    #pragma unroll
    for (int j = 0; j < points_y; j++) {
        #pragma unroll
        for (int i = 0; i < points_x; i++) {
            const int x = x0 + i * x_step;
            if (x < nx && y0 + j < ny) potential[(z * ny + y0 + j) * nx + x] = sum[j][i];
        }
    }
}
