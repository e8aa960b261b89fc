__kernel void reference(__global float * y, __global const uint * quants,
                        __global const half * scales, __global const float * x,
                        int rows, int cols) {
    const int row = get_global_id(0);
    if (row >= rows) return;
    float sum = 0.0f;
    for (int block = 0; block < cols / 32; ++block) {
        const int at = row * (cols / 32) + block;
        float s = 0.0f;
        for (int i = 0; i < 32; ++i) {
            const int nibble = (quants[at * 4 + i / 8] >> (i % 8 * 4)) & 0xF;
            s += (nibble - 8) * x[block * 32 + i];
        }
        sum += s * vload_half(at, scales);
    }
    y[row] = sum;
}
