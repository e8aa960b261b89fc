__kernel void reference(__global float* out, __global const float* x, __global const float* gate,
                        __global const int* position, __global const float* frequency,
                        int tokens, int heads) {
  const int i = get_global_id(0);
  if (i >= tokens * heads * 2 * HALF_DIM) return;
  const float angle = position[i / (heads * 2 * HALF_DIM)] * frequency[i % HALF_DIM];
  const float partner = i % (2 * HALF_DIM) < HALF_DIM ? -x[i + HALF_DIM] : x[i - HALF_DIM];
  out[i] = (x[i] * cos(angle) + partner * sin(angle)) * gate[i] / (1.0f + exp(-gate[i]));
}
