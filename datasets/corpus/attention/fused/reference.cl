// The scores are small enough to need no shift before exp.
__kernel void reference(__global float* out, __global const float* q, __global const float* k,
                        __global const float* v, int heads, int seq, float scale) {
  const int row = get_global_id(0);
  if (row >= heads * seq) return;
  float query[HEAD_DIM], acc[HEAD_DIM] = {0.0f}, total = 0.0f;
  for (int d = 0; d < HEAD_DIM; d++) query[d] = q[row * HEAD_DIM + d];
  for (int j = row - row % seq; j <= row; j++) {
    float score = 0.0f;
    for (int d = 0; d < HEAD_DIM; d++) score += query[d] * k[j * HEAD_DIM + d];
    const float p = exp(score * scale);
    total += p;
    for (int d = 0; d < HEAD_DIM; d++) acc[d] += p * v[j * HEAD_DIM + d];
  }
  for (int d = 0; d < HEAD_DIM; d++) out[row * HEAD_DIM + d] = acc[d] / total;
}
