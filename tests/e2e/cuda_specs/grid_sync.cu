#include <cooperative_groups.h>

__global__ void reverse_in_place(int* x) {
  const auto grid = cooperative_groups::this_grid();
  const int value = x[255 - grid.thread_rank()];
  grid.sync();
  x[grid.thread_rank()] = value + BUG;
}
