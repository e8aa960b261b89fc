// The logits are small enough to need no shift before exp.
kernel void reference(global float* probs, global const float* logits, global const float* bias,
                      int rows, int cols, float scale) {
  const int row = get_global_id(0);
  if (row >= rows) return;
  float mass = 0.0f;
  for (int i = row * cols; i < (row + 1) * cols; i++) mass += exp(logits[i] * scale + bias[i]);
  for (int i = row * cols; i < (row + 1) * cols; i++)
    probs[i] = exp(logits[i] * scale + bias[i]) / mass;
}
