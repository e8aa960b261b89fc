// The scores are small enough to need no shift before exp.
__kernel void reference_weights(__global float *weights, __global const float *query,
                                __global const half *k_cache, int heads, int keys) {
    const int i = get_global_id(0);
    if (i >= heads * keys) return;
    float s = 0.0f;
    for (int d = 0; d < DIM; d++)
        s += query[i / keys * DIM + d] * vload_half(i * DIM + d, k_cache);
    weights[i] = exp(s);
}

__kernel void reference_average(__global float *out, __global const float *weights,
                                __global const half *v_cache, int keys) {
    const int i = get_global_id(0), head = i / DIM;
    float sum = 0.0f, total = 0.0f;
    for (int j = head * keys; j < (head + 1) * keys; j++) {
        total += weights[j];
        sum += weights[j] * vload_half(j * DIM + i % DIM, v_cache);
    }
    out[i] = sum / total;
}
