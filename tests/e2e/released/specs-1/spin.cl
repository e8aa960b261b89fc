__kernel void spin(__global float* out, __global const int* rounds, int mode) {
  volatile float sum = 0;
  for (int j = 0; j < rounds[mode]; ++j) sum += 1;
  out[get_global_id(0)] = 1;
}
