/* A team of TEAM work-items takes ENTRIES consecutive entries and splits their dot products. */

#define PASTE_(a, b) a##b
#define PASTE(a, b) PASTE_(a, b)

#if VW == 1
#define VEC float
#else
#define VEC PASTE(float, VW)
#endif

#if VW == 8
#define DOT(p, q) (dot((p).lo, (q).lo) + dot((p).hi, (q).hi))
#else
#define DOT(p, q) dot(p, q)
#endif

#define PER_GROUP (GROUP / TEAM * ENTRIES)

__kernel void sddmm(__global const int *row, __global const int *col, __global const float *s,
                    __global const VEC *u, __global const VEC *v, __global float *out,
                    int nnz, int rank, __local float *sums)
{
    const int lid = get_local_id(0);
    const int member = lid % TEAM, mine = lid / TEAM * ENTRIES;
    const int base = get_group_id(0) * PER_GROUP;
    const int len = rank / VW;

    int u_at[ENTRIES], v_at[ENTRIES];
    float acc[ENTRIES];
    for (int q = 0; q < ENTRIES; q++) {
        const int e = min(base + mine + q, nnz - 1);
        u_at[q] = row[e] * len;
        v_at[q] = col[e] * len;
        acc[q] = 0.f;
    }

#if SEGMENTS
    const int from = member * len / TEAM, to = (member + 1) * len / TEAM, by = 1;
#else
    const int from = member, to = len, by = TEAM;
#endif
    for (int d = from; d < to; d += by) {
#pragma unroll
        for (int q = 0; q < ENTRIES; q++) {
            const VEC left = u[u_at[q] + d], right = v[v_at[q] + d];
            acc[q] += DOT(left, right);
        }
    }

    for (int q = 0; q < ENTRIES; q++)
        sums[(mine + q) * (TEAM + PAD) + member] = acc[q];
    barrier(CLK_LOCAL_MEM_FENCE);

    /* One work-item to an entry, so that the stores coalesce. */
    for (int e = lid; e < PER_GROUP && base + e < nnz; e += GROUP) {
        float total = 0.f;
        for (int t = 0; t < TEAM; t++)
            total += sums[e * (TEAM + PAD) + t];
        out[base + e] = s[base + e] * total;
    }
}
