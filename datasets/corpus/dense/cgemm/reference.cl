__kernel void cgemm_reference(__global const float2 *a, __global const float2 *b,
                              __global float2 *c, int m, int n, int k) {
    const int col = get_global_id(0), row = get_global_id(1);
    if (row >= m || col >= n) return;
    float re = 0.0f, im = 0.0f;
    for (int p = 0; p < k; p++) {
        const float2 u = a[p * m + row], v = b[p * n + col];
        re += u.x * v.x + u.y * v.y;
        im += u.x * v.y - u.y * v.x;
    }
    c[row * n + col] = (float2)(re, im);
}
