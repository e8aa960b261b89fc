// Dimension 0 runs over hash functions, 1 splits a document's tokens, and 2 runs over documents.

// Mixes a token once for all the hash functions. A staged tile holds mixed tokens.
uint premix(uint token) {
    token = (token ^ (token >> 16)) * 0x45d9f3bu;
    return token ^ (token >> 15);
}

void update(uint *least, const uint2 *seed, uint x) {
    #pragma unroll
    for (int h = 0; h < hashes_per_lane; h++)
        least[h] = min(least[h], seed[h].x * x + seed[h].y);
}

__kernel void minhash(__global uint *signature, __global const uint *tokens,
                      __global const int *lengths, __global const uint2 *seeds, int docs,
                      int max_tokens) {
    const int hl = get_local_id(0), tl = get_local_id(1), dl = get_local_id(2);
    const int first_hash = get_group_id(0) * hash_lanes * hashes_per_lane + hl;
    const int doc = get_global_id(2);
    const int count = doc < docs ? lengths[doc] : 0;

    uint2 seed[hashes_per_lane];
    uint least[hashes_per_lane];
    for (int h = 0; h < hashes_per_lane; h++) {
        seed[h] = seeds[first_hash + h * hash_lanes] | (uint2)(1, 0);
        least[h] = UINT_MAX;
    }

#if token_tile > 0
    __local uint tile[docs_per_group][token_tile];
    for (int base = 0; base < max_tokens; base += token_tile) {
        const int here = min(token_tile, count - base);
        for (int t = tl * hash_lanes + hl; t < here; t += hash_lanes * token_lanes)
            tile[dl][t] = premix(tokens[doc * max_tokens + base + t]);
        barrier(CLK_LOCAL_MEM_FENCE);
        #pragma unroll token_unroll
        for (int t = tl; t < here; t += token_lanes) update(least, seed, tile[dl][t]);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
#else
    #pragma unroll token_unroll
    for (int t = tl; t < count; t += token_lanes)
        update(least, seed, premix(tokens[doc * max_tokens + t]));
#endif

#if token_lanes > 1
    __local uint found[docs_per_group][token_lanes][hashes_per_lane][hash_lanes];
    for (int h = 0; h < hashes_per_lane; h++) found[dl][tl][h][hl] = least[h];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (doc >= docs) return;
    for (int h = tl; h < hashes_per_lane; h += token_lanes) {
        uint m = UINT_MAX;
        for (int t = 0; t < token_lanes; t++) m = min(m, found[dl][t][h][hl]);
        signature[doc * NUM_HASHES + first_hash + h * hash_lanes] = m;
    }
#else
    if (doc >= docs) return;
    for (int h = 0; h < hashes_per_lane; h++)
        signature[doc * NUM_HASHES + first_hash + h * hash_lanes] = least[h];
#endif
}
