__kernel void payoff_reference(__global double* payoff, __global const double4* contract,
                               __global const double* vol, int paths, int steps) {
  int option = get_global_id(1), path = option * paths + get_global_id(0);
  double4 c = contract[option];
  double dt = c.z / steps, spot = c.x, sum = 0.0;
  for (int s = 0; s < steps; s++) {
    double2 z = normal_pair(path, s & ~1);
    double sigma = c.w * vol[s];
    spot *= exp((RATE - 0.5 * sigma * sigma) * dt + sigma * sqrt(dt) * (s & 1 ? z.y : z.x));
    sum += spot;
  }
  payoff[path] = fmax(sum / steps - c.y, 0.0);
}

__kernel void price_reference(__global double* price, __global const double* payoff,
                              __global const double4* contract, int paths) {
  int option = get_global_id(0);
  double sum = 0.0;
  for (int p = 0; p < paths; p++) sum += payoff[option * paths + p];
  price[option] = exp(-RATE * contract[option].z) * sum / paths;
}
