__kernel void bsr_reference(int block_rows, __global const int *ptr, __global const int *ind,
                            __global const float *blocks, __global const float *x,
                            __global float *y) {
  const int row = get_global_id(0), brow = row / 8;
  if (brow >= block_rows) return;
  float sum = 0;
  for (int b = ptr[brow]; b < ptr[brow + 1]; b++)
    for (int j = 0; j < 8; j++) sum += blocks[b * 64 + row % 8 * 8 + j] * x[ind[b] * 8 + j];
  y[row] = sum;
}
