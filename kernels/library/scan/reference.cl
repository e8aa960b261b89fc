// In stretches of `length`, only so that large problems are checked quickly.

__kernel void reference_sums(__global wide* parts, __global const real* x, int n, int length) {
  const int first = get_global_id(0) * length;
  wide sum = 0;
  for (int i = first; i < min(n, first + length); ++i) sum += x[i];
  parts[get_global_id(0)] = sum;
}

__kernel void reference_scan(__global real* y, __global const wide* parts, __global const real* x,
                             int n, int length) {
  const int first = get_global_id(0) * length;
  wide sum = 0;
  for (int part = 0; part < get_global_id(0); ++part) sum += parts[part];
  for (int i = first; i < min(n, first + length); ++i) {
    y[i] = EXCLUSIVE ? sum : sum + x[i];
    sum += x[i];
  }
}
