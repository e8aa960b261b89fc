// With SPLIT above 1, each row of the grid takes `slice` of the sum's terms and writes a partial y.

__kernel void gemv_join(__global real* y, __global const real* partial, int count, int parts) {
  const int i = get_global_id(0);
  if (i >= count) return;
  real sum = 0;
  for (int part = 0; part < parts; ++part) sum += partial[part * count + i];
  y[i] = sum;
}
