// method 0 reads a row three times, 1 finds the maximum and the sum in one pass, and 2 reads the
// row once and keeps it in local memory.
#if vec_len == 4
typedef float4 pack;
float pack_max(pack p) { return fmax(fmax(p.x, p.y), fmax(p.z, p.w)); }
float pack_sum(pack p) { return (p.x + p.y) + (p.z + p.w); }
#elif vec_len == 2
typedef float2 pack;
float pack_max(pack p) { return fmax(p.x, p.y); }
float pack_sum(pack p) { return p.x + p.y; }
#else
typedef float pack;
float pack_max(pack p) { return p; }
float pack_sum(pack p) { return p; }
#endif

float across_row(local float* slots, float mine, int is_max) {
  const int lane = get_local_id(0);
  slots[lane] = mine;
  for (int reach = row_threads >> 1; reach; reach >>= 1) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane < reach) {
      mine = is_max ? fmax(mine, slots[lane + reach]) : mine + slots[lane + reach];
      slots[lane] = mine;
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  const float all_lanes = slots[0];
  barrier(CLK_LOCAL_MEM_FENCE);
  return all_lanes;
}

kernel void softmax(global pack* probs, global const pack* logits, global const pack* bias,
                    int rows, int cols, float scale, local float4* cache) {
  local float slots[group_rows][row_threads];
  const int lane = get_local_id(0), team = get_local_id(1), row = get_global_id(1);
  const int packs = cols / vec_len, base = row * packs;
  const int limit = row < rows ? packs : 0;
#if contiguous
  const int share = (packs + row_threads - 1) / row_threads;
  const int begin = lane * share, end = min(begin + share, limit), hop = 1;
#else
  const int begin = lane, end = limit, hop = row_threads;
#endif
  local pack* kept = (local pack*)cache + (method == 2 ? team * packs : 0);

  float peak = -1e30f, mass = 0.0f;
#pragma unroll unroll_by
  for (int i = begin; i < end; i += hop) {
    const pack x = logits[base + i] * scale + bias[base + i];
    const float higher = fmax(peak, pack_max(x));
    if (method == 1) mass = mass * exp(peak - higher) + pack_sum(exp(x - higher));
    if (method == 2) kept[i] = x;
    peak = higher;
  }
  const float row_peak = across_row(slots[team], peak, 1);

  if (method == 1) {
    mass *= exp(peak - row_peak);
  } else {
#pragma unroll unroll_by
    for (int i = begin; i < end; i += hop) {
      const pack x = method == 2 ? kept[i] : logits[base + i] * scale + bias[base + i];
      const pack e = exp(x - row_peak);
      if (method == 2) kept[i] = e;
      mass += pack_sum(e);
    }
  }
  const float norm = 1.0f / across_row(slots[team], mass, 0);

#pragma unroll unroll_by
  for (int i = begin; i < end; i += hop) {
    const pack e =
        method == 2 ? kept[i] : exp(logits[base + i] * scale + bias[base + i] - row_peak);
    probs[base + i] = e * norm;
  }
}
