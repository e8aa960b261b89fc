/* A work-group moves one brick of TILE_A x TILE_B x TILE_C elements. */

__kernel void permute_cba(__global const float * restrict src, __global float * restrict dst,
                          float beta, uint na, uint nb, uint nc)
{
    const uint x = get_local_id(0), y = get_local_id(1);
    const uint a0 = get_group_id(A_FIRST ? 0 : 2) * TILE_A;
    const uint b0 = get_group_id(1) * TILE_B;
    const uint c0 = get_group_id(A_FIRST ? 2 : 0) * TILE_C;

#if VIA_LOCAL
    __local float brick[TILE_B][TILE_A][TILE_C + PITCH_PAD];

    /* Read with x along c. */
    for (uint db = 0; db < TILE_B; db++) {
        for (uint da = 0; da < TILE_A; da += GY) {
            for (uint dc = 0; dc < TILE_C; dc += GX) {
                const uint a = a0 + da + y, b = b0 + db, c = c0 + dc + x;
                if (a < na && b < nb && c < nc)
                    brick[db][da + y][dc + x] = src[(a * nb + b) * nc + c];
            }
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#endif

    /* Write with x along a. */
    for (uint db = 0; db < TILE_B; db++) {
        for (uint dc = 0; dc < TILE_C; dc += GY) {
            for (uint da = 0; da < TILE_A; da += GX) {
                const uint a = a0 + da + x, b = b0 + db, c = c0 + dc + y;
                if (a >= na || b >= nb || c >= nc)
                    continue;
#if VIA_LOCAL
                const float value = brick[db][da + x][dc + y];
#else
                const float value = src[(a * nb + b) * nc + c];
#endif
                const uint to = (c * nb + b) * na + a;
                dst[to] = value + beta * dst[to];
            }
        }
    }
}
