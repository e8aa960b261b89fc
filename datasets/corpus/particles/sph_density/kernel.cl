/* A particle is its position within its cell, in smoothing lengths, and its mass.
 * A group takes CELLS cells along x, with LANES work-items for each.
 * STAGE 1 copies one neighbour per cell at a time, and STAGE 2 a whole row with its halo. */
#define OWN (CAPACITY / LANES)
#define PITCH (CAPACITY + PAD)
#define POLY6 1.5666815f

int wrap(int c, int size) { return (c + size) % size; }

__kernel void sph_density(__global float *density, __global const float4 *particle,
                          __global const int *filled, int cx, int cy, int cz)
{
    int tid = get_local_id(0), lane = tid % LANES, team = tid / LANES;
    int x0 = get_group_id(0) * CELLS, x = x0 + team;
    int y = get_global_id(1), z = get_global_id(2);
    int cell = (z * cy + y) * cx + min(x, cx - 1);
#if STAGE
    __local float4 staged[(CELLS + (STAGE == 2 ? 2 : 0)) * PITCH];
#endif

    float4 me[OWN];
    float rho[OWN];
    for (int p = 0; p < OWN; p++) {
        me[p] = particle[cell * CAPACITY + p * LANES + lane];
        rho[p] = 0.0f;
    }

    for (int r = 0; r < 9; r++) {
        int dy = r % 3 - 1, dz = r / 3 - 1;
        int row = (wrap(z + dz, cz) * cy + wrap(y + dy, cy)) * cx;
#if STAGE == 2
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int e = tid; e < (CELLS + 2) * CAPACITY; e += CELLS * LANES) {
            int c = e / CAPACITY, s = e % CAPACITY;
            staged[c * PITCH + s] = particle[(row + wrap(x0 + c - 1, cx)) * CAPACITY + s];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
        for (int dx = -1; dx <= 1; dx++) {
            int other = row + wrap(x + dx, cx);
            int count = x < cx ? filled[other] : 0;
#if STAGE == 2
            __local const float4 *src = staged + (team + dx + 1) * PITCH;
#elif STAGE == 1
            __local float4 *src = staged + team * PITCH;
            barrier(CLK_LOCAL_MEM_FENCE);
            for (int s = lane; s < count; s += LANES) src[s] = particle[other * CAPACITY + s];
            barrier(CLK_LOCAL_MEM_FENCE);
#else
            __global const float4 *src = particle + other * CAPACITY;
#endif
#pragma unroll UNROLL
            for (int s = 0; s < count; s++) {
                float4 q = src[s] + (float4)((float)dx, (float)dy, (float)dz, 0.0f);
#pragma unroll
                for (int p = 0; p < OWN; p++) {
                    float4 d = q - me[p];
                    float t = 1.0f - d.x * d.x - d.y * d.y - d.z * d.z;
#if BRANCH
                    if (t > 0.0f) rho[p] += q.w * t * t * t;
#else
                    t = fmax(t, 0.0f);
                    rho[p] += q.w * t * t * t;
#endif
                }
            }
        }
    }

    if (x >= cx) return;
    for (int p = 0; p < OWN; p++) {
        int slot = p * LANES + lane;
        density[cell * CAPACITY + slot] = slot < filled[cell] ? POLY6 * rho[p] : 0.0f;
    }
}
