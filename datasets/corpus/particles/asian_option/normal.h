#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define RATE 0.03

uint scramble(uint x) {
  x = (x ^ (x >> 16)) * 0x7feb352du;
  x = (x ^ (x >> 15)) * 0x846ca68bu;
  return x ^ (x >> 16);
}

// Two normal deviates that depend on the path and the (even) step alone, by Box-Muller.
double2 normal_pair(uint path, uint step) {
  const uint counter = scramble(path) + step * 0x9e3779b9u;
  const double u = (scramble(counter) + 0.5) * 0x1p-32;
  const double angle = scramble(counter + 0x9e3779b9u) * 0x1p-31;
  return sqrt(-2.0 * log(u)) * (double2)(cospi(angle), sinpi(angle));
}
