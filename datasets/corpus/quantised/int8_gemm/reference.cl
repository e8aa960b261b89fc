__kernel void reference(__global float *c, __global const char *a, __global const char *b,
                        __global const float *a_scale, __global const float *b_scale, int m, int n,
                        int k)
{
    const int i = get_global_id(0), row = i % m, col = i / m;
    if (col >= n)
        return;
    int sum = 0;
    for (int w = 0; w < k / 4; w++) {
        const int4 p = convert_int4(vload4(w, a + row * k)) * convert_int4(vload4(w, b + col * k));
        sum += p.x + p.y + p.z + p.w;
    }
    c[row * n + col] = sum * a_scale[row] * b_scale[col];
}
