__kernel void endless(__global float* out) {
  volatile __global float* watched = out;
  while (watched[0] > -1e30f) {}
}
