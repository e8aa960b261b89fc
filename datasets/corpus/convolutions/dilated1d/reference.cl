__kernel void reference(__global float *out, __global const float *signal,
                        __global const float *weights, int len, int inputs, int outputs,
                        int dilation) {
  const int i = get_global_id(0);
  if (i >= outputs * len) return;
  const int t = i % len, f = i / len;
  float sum = 0.0f;
  for (int ch = 0; ch < inputs; ch++)
    for (int tap = 0; tap < TAPS && tap * dilation <= t; tap++)
      sum += weights[(ch * TAPS + tap) * outputs + f] * signal[ch * len + t - tap * dilation];
  out[i] = tanh(sum);
}
