kernel void aggregate_reference(global const int *sampled, global const float *weight,
                                global const half *feat, global float *out,
                                int nodes, int fanout, int features)
{
    const int id = get_global_id(0);
    if (id >= nodes * features)
        return;
    const int node = id / features, f = id % features;
    float sum = 0.0f;
    for (int e = node * fanout; e < (node + 1) * fanout; e++)
        sum += weight[e] * vload_half(sampled[e] * features + f, feat);
    out[id] = sum / fanout;
}
