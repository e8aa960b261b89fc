kernel void batched_reference(global const float* a, global const float* b, global float* c,
                              int batch, int k) {
  const int id = get_global_id(0);
  const int mat = id / 256, row = id / 16 % 16, col = id % 16;
  float sum = 0.0f;
  for (int p = 0; p < k; ++p) sum += a[(mat * 16 + row) * k + p] * b[(mat * k + p) * 16 + col];
  c[id] = sum;
}
