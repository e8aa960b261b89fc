// The defining sum. The root of unity is computed afresh every few terms, and turned in between.
__kernel void fft_reference(__global const real* x, __global real* y, int batch, int stride) {
  const int k = get_global_id(0) % N;
  const int which = get_global_id(0) / N;
  if (which >= batch) return;
  x += 2L * which * stride;
  y += 2L * which * stride;
  const wide unit = (wide)(INVERSE ? 2 : -2) / N;
  const wide step_re = cospi(unit * k);
  const wide step_im = sinpi(unit * k);
  wide sum_re = 0, sum_im = 0, re = 0, im = 0;
  for (int j = 0; j < N; ++j) {
    if (j % 32 == 0) {
      re = cospi(unit * (j * k % N));
      im = sinpi(unit * (j * k % N));
    }
    sum_re += x[2 * j] * re - x[2 * j + 1] * im;
    sum_im += x[2 * j] * im + x[2 * j + 1] * re;
    const wide turned = re * step_re - im * step_im;
    im = re * step_im + im * step_re;
    re = turned;
  }
  y[2 * k] = sum_re;
  y[2 * k + 1] = sum_im;
}
