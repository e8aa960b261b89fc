extern "C" __global__ void running_sum_reference(int* out, const short* in, int length) {
  int sum = 0;
  for (int i = blockIdx.x * length; i < (blockIdx.x + 1) * length; i++) out[i] = sum += in[i];
}
