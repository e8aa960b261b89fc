__kernel void top_k_reference(__global float* top, __global const float* scores, int cols) {
  int row = get_global_id(0);
  float best[K];
  for (int r = 0; r < K; r++) best[r] = -FLT_MAX;
  for (int c = 0; c < cols; c++) {
    float x = scores[row * cols + c];
    for (int r = 0; r < K; r++) {
      if (x > best[r]) {
        float displaced = best[r];
        best[r] = x;
        x = displaced;
      }
    }
  }
  for (int r = 0; r < K; r++) top[row * K + r] = best[r];
}
