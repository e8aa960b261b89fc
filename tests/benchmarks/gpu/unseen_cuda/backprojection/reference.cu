extern "C" __global__ void backproject_reference(float* image, const float* sinogram, int size,
                                                 int angles, int detectors) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y;
  if (x >= size) return;
  float sum = 0;
  for (int a = 0; a < angles; a++) {
    const float turn = float(a) / angles;
    const float t = (x - size / 2) * cospif(turn) + (y - size / 2) * sinpif(turn) + detectors / 2;
    const int cell = int(t);
    sum += (cell + 1 - t) * sinogram[a * detectors + cell] +
           (t - cell) * sinogram[a * detectors + cell + 1];
  }
  image[y * size + x] = sum;
}
