__kernel void permute_reference(__global const float *src, __global float *dst, float beta,
                                uint na, uint nb, uint nc)
{
    const uint to = get_global_id(0);
    if (to >= na * nb * nc)
        return;
    const uint a = to % na, b = to / na % nb, c = to / na / nb;
    dst[to] = src[(a * nb + b) * nc + c] + beta * dst[to];
}
