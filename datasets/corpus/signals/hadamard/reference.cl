// The definition: entry (k, j) of the matrix is -1 where k & j has an odd number of bits.
__kernel void hadamard_reference(__global float* spectra, __global const float* signals, int log_n,
                                 int total) {
  int at = get_global_id(0), n = 1 << log_n, k = at % n;
  float sum = 0;
  for (int j = 0; j < n; j++) {
    float v = signals[at - k + j];
    sum += popcount(k & j) & 1 ? -v : v;
  }
  spectra[at] = sum;
}
