/* Weights are [input][tap][output]. Tap t looks t * dilation samples into the past.
 * Input channels are taken UNROLL at a time. */

static inline int step_of(int lid, int s) { return BLOCKED ? lid * STEPS + s : s * GROUP + lid; }

static inline float sample_at(__global const float *row, int t, int len) {
  return t >= 0 && t < len ? row[t] : 0.0f;
}

__kernel void dilated_conv(__global float *out, __global const float *signal,
                           __global const float *weights, const int len, const int inputs,
                           const int outputs, const int dilation, __local float *window) {
  const int lid = get_local_id(0);
  const int start = get_group_id(0) * (GROUP * STEPS);
  const int first = get_global_id(1) * FILTERS;
  const int history = (TAPS - 1) * dilation;
  const int width = GROUP * STEPS + history;
  const bool active = start + step_of(lid, 0) < len;
  float acc[STEPS][FILTERS] = {{0}};

  weights += first;
  for (int left = inputs; left > 0; left -= UNROLL) {
    if (STAGED) {
      barrier(CLK_LOCAL_MEM_FENCE);
      for (int i = lid; i < width; i += GROUP)
        for (int u = 0; u < UNROLL; u++)
          window[u * width + i] = sample_at(signal + u * len, start - history + i, len);
      barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (active) {
#pragma unroll
      for (int u = 0; u < UNROLL; u++) {
#pragma unroll
        for (int t = 0; t < TAPS; t++) {
          float x[STEPS];
#pragma unroll
          for (int s = 0; s < STEPS; s++) {
            const int at = step_of(lid, s) - t * dilation;
            x[s] = STAGED ? window[u * width + history + at]
                          : sample_at(signal + u * len, start + at, len);
          }
#pragma unroll
          for (int f = 0; f < FILTERS; f++) {
            const float weight = weights[(u * TAPS + t) * outputs + f];
#pragma unroll
            for (int s = 0; s < STEPS; s++) acc[s][f] = fma(weight, x[s], acc[s][f]);
          }
        }
      }
    }
    signal += UNROLL * len;
    weights += UNROLL * TAPS * outputs;
  }

#pragma unroll
  for (int s = 0; s < STEPS; s++) {
    const int t = start + step_of(lid, s);
    if (t < len) {
#pragma unroll
      for (int f = 0; f < FILTERS; f++) out[(first + f) * len + t] = tanh(acc[s][f]);
    }
  }
}
