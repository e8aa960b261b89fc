__kernel void median_reference(__global ushort* filtered, __global const ushort* noisy, int w,
                               int h) {
  int at = get_global_id(0);
  if (at >= w * h) return;
  int x = at % w, y = at / w, v[25];
  for (int k = 0; k < 25; k++)
    v[k] = noisy[clamp(y + k / 5 - 2, 0, h - 1) * w + clamp(x + k % 5 - 2, 0, w - 1)];
  // The median is the largest value that has at most 12 smaller ones.
  int median = 0;
  for (int i = 0; i < 25; i++) {
    int smaller = 0;
    for (int j = 0; j < 25; j++) smaller += v[j] < v[i];
    if (smaller <= 12) median = max(median, v[i]);
  }
  filtered[at] = median;
}
