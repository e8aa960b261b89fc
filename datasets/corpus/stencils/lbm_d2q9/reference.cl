__constant int EX[9] = {-1, 0, 1, -1, 0, 1, -1, 0, 1};
__constant int EY[9] = {-1, -1, -1, 0, 0, 0, 1, 1, 1};
__constant float WEIGHT_36[9] = {1, 4, 1, 4, 16, 4, 1, 4, 1};

__kernel void lbm_reference(__global float* dst, __global const float* src,
                            __global const uchar* material, float omega, int nx, int ny) {
  int at = get_global_id(0);
  if (at >= nx * ny) return;
  int x = at % nx, y = at / nx;
  float f[9], rho = 0, ux = 0, uy = 0;
  for (int q = 0; q < 9; q++) {
    f[q] = src[((y - EY[q] + ny) % ny * nx + (x - EX[q] + nx) % nx) * 9 + q];
    rho += f[q];
    ux += f[q] * EX[q];
    uy += f[q] * EY[q];
  }
  ux /= rho;
  uy /= rho;
  for (int q = 0; q < 9; q++) {
    float eu = EX[q] * ux + EY[q] * uy;
    float uu = ux * ux + uy * uy;
    float eq = WEIGHT_36[q] / 36 * rho * (1 + 3 * eu + 4.5f * eu * eu - 1.5f * uu);
    dst[at * 9 + q] = material[at] == 0 ? f[8 - q] : f[q] + omega * (eq - f[q]);
  }
}
