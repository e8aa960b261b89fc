// A contract is (spot, strike, years, volatility scale).

// The drift and the spread of the log price over one step.
double2 step_terms(double sigma, double dt) {
  return (double2)((RATE - 0.5 * sigma * sigma) * dt, sigma * sqrt(dt));
}

__kernel void simulate(__global double* partial, __global const double4* contract,
                       __constant double* vol, int paths, int steps, __local double* sums) {
  const int lid = get_local_id(0), option = get_global_id(1);
  const double4 c = contract[option];
  const double dt = c.z / steps;
#if tabulate
  __local double2 terms[256];
  for (int s = lid; s < steps; s += group_size) terms[s] = step_terms(c.w * vol[s], dt);
  barrier(CLK_LOCAL_MEM_FENCE);
#define TERMS(s) terms[s]
#else
#define TERMS(s) step_terms(c.w * vol[s], dt)
#endif

  // Each round advances `together` paths side by side.
  double total = 0.0;
  for (int path = get_global_id(0) * together; path < paths;
       path += get_global_size(0) * together) {
    double spot[together], running[together];
    for (int p = 0; p < together; p++) {
      spot[p] = c.x;
      running[p] = 0.0;
    }
#pragma unroll step_unroll
    for (int s = 0; s < steps; s += 2) {
      const double2 even = TERMS(s), odd = TERMS(s + 1);
#pragma unroll
      for (int p = 0; p < together; p++) {
        const double2 z = normal_pair(option * paths + path + p, s);
        running[p] += spot[p] *= exp(even.x + even.y * z.x);
        running[p] += spot[p] *= exp(odd.x + odd.y * z.y);
      }
    }
    for (int p = 0; p < together; p++)
      if (path + p < paths) total += fmax(running[p] / steps - c.y, 0.0);
  }

  sums[lid] = total;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (tree_sum) {
    for (int width = group_size / 2; width > 0; width >>= 1) {
      if (lid < width) sums[lid] = total += sums[lid + width];
      barrier(CLK_LOCAL_MEM_FENCE);
    }
  } else if (lid == 0) {
    for (int k = 1; k < group_size; k++) total += sums[k];
  }
  if (lid == 0) partial[option * get_num_groups(0) + get_group_id(0)] = total;
}

__kernel void average(__global double* price, __global const double* partial,
                      __global const double4* contract, int paths, int groups) {
  __local double sums[final_size];
  const int lid = get_local_id(0), option = get_group_id(0);
  double total = 0.0;
  for (int g = lid; g < groups; g += final_size) total += partial[option * groups + g];
  sums[lid] = total;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (lid != 0) return;
  for (int k = 1; k < final_size; k++) total += sums[k];
  price[option] = exp(-RATE * contract[option].z) * total / paths;
}
