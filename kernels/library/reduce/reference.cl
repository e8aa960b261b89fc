// In two steps, only so that large problems are checked quickly.

wide join(wide a, wide b) { return MAXIMUM ? (a > b ? a : b) : a + b; }

__kernel void reference_parts(__global wide* parts, __global const real* x,
#if DOT
                              __global const real* y,
#endif
                              int n) {
  wide result = MAXIMUM ? -INFINITY : 0;
  for (int i = get_global_id(0); i < n; i += get_global_size(0)) {
    wide term = x[i];
#if DOT
    term *= y[i];
#endif
    result = join(result, term);
  }
  parts[get_global_id(0)] = result;
}

__kernel void reference_total(__global real* out, __global const wide* parts, int count) {
  wide result = parts[0];
  for (int i = 1; i < count; ++i) result = join(result, parts[i]);
  *out = result;
}
