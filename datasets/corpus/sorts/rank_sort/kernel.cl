// Each key's place is the number of smaller keys, plus the equal keys ahead of it.
// `helpers` work-items split the counting for a key. chunk == 0 reads global memory directly.
#define before(other, j, k) ((other) < key[k] || ((other) == key[k] && (j) < index[k]))

#if vec_width == 4
typedef float4 keys_t;
#define count_before(v, j, k) \
    (before(v.x, j, k) + before(v.y, j + 1, k) + before(v.z, j + 2, k) + before(v.w, j + 3, k))
#elif vec_width == 2
typedef float2 keys_t;
#define count_before(v, j, k) (before(v.x, j, k) + before(v.y, j + 1, k))
#else
typedef float keys_t;
#define count_before(v, j, k) before(v, j, k)
#endif

__kernel void rank_sort(__global int *order, __global const float *keys, int n)
{
    const int lx = get_local_id(0), helper = get_local_id(1);
    keys += get_global_id(2) * n;
    order += get_global_id(2) * n;
    __global const keys_t *all_keys = (__global const keys_t *)keys;
    const int vectors = n / vec_width;

    float key[keys_each];
    int index[keys_each], rank[keys_each];
    for (int k = 0; k < keys_each; ++k) {
        index[k] = (get_group_id(0) * keys_each + k) * wg_keys + lx;
        key[k] = index[k] < n ? keys[index[k]] : 0.0f;
        rank[k] = 0;
    }

#if chunk
    __local keys_t seen[chunk / vec_width];
    for (int base = 0; base < vectors; base += chunk / vec_width) {
        const int have = min(chunk / vec_width, vectors - base);
        for (int j = helper * wg_keys + lx; j < have; j += wg_keys * helpers)
            seen[j] = all_keys[base + j];
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll unroll_by
        for (int j = helper; j < have; j += helpers) {
            const keys_t v = seen[j];
#pragma unroll
            for (int k = 0; k < keys_each; ++k)
                rank[k] += count_before(v, (base + j) * vec_width, k);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
#else
#pragma unroll unroll_by
    for (int j = helper; j < vectors; j += helpers) {
        const keys_t v = all_keys[j];
#pragma unroll
        for (int k = 0; k < keys_each; ++k)
            rank[k] += count_before(v, j * vec_width, k);
    }
#endif

#if helpers > 1
    __local int total[keys_each][wg_keys];
    if (helper == 0)
        for (int k = 0; k < keys_each; ++k) total[k][lx] = rank[k];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (helper != 0)
        for (int k = 0; k < keys_each; ++k) atomic_add(&total[k][lx], rank[k]);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (helper != 0) return;
    for (int k = 0; k < keys_each; ++k) rank[k] = total[k][lx];
#endif
    for (int k = 0; k < keys_each; ++k)
        if (index[k] < n) order[rank[k]] = index[k];
}
