__kernel void reference(__global float* scores, __global const float* q, __global const float* k,
                        __global const float* slopes, int heads, int seq, int window) {
    const int i = get_global_id(0), row = i / window, lag = i % window;
    if (row >= heads * seq) return;
    if (lag > row % seq) {
        scores[i] = -10000.0f;
        return;
    }
    float sum = 0.0f;
    for (int d = 0; d < DEPTH; d++) sum += q[row * DEPTH + d] * k[(row - lag) * DEPTH + d];
    scores[i] = sum / sqrt((float)DEPTH) - slopes[row / seq] * lag;
}
