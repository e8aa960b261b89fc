__kernel void life_reference(__global uchar* after, __global const uchar* before, int w, int h) {
  int at = get_global_id(0);
  if (at >= w * h) return;
  int x = at % w, y = at / w, n = 0;
  for (int dy = -1; dy <= 1; dy++)
    for (int dx = -1; dx <= 1; dx++)
      if (dx != 0 || dy != 0) n += before[(y + dy + h) % h * w + (x + dx + w) % w];
  after[at] = n == 3 || (n == 2 && before[at]);
}
