extern "C" __global__ void stiffness_reference(double* v, const double* u, const double* g,
                                               const double* derivative) {
  const int element = blockIdx.x, point = threadIdx.x;
  double sum = 0;
  for (int axis = 0, stride = 1; axis < 3; axis++, stride *= 8) {
    const int place = point / stride % 8, line = point - place * stride;
    for (int l = 0; l < 8; l++) {
      double slope = 0;
      for (int m = 0; m < 8; m++)
        slope += derivative[l * 8 + m] * u[element * 512 + line + m * stride];
      sum += derivative[l * 8 + place] * g[(element * 3 + axis) * 512 + line + l * stride] * slope;
    }
  }
  v[element * 512 + point] = sum;
}
