__kernel void pagerank_reference(__global const uint *in_start, __global const uint *in_edge,
                                 __global const uint *out_degree, __global const float *rank,
                                 __global float *next, float damping, uint n)
{
    uint v = get_global_id(0);
    if (v >= n) return;
    float sum = 0.0f;
    for (uint e = in_start[v]; e < in_start[v + 1]; e++)
        sum += rank[in_edge[e]] / out_degree[in_edge[e]];
    next[v] = (1.0f - damping) / n + damping * sum;
}
