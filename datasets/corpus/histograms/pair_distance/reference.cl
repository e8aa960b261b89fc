__kernel void pair_reference(__global uint* hist, __global const short4* point, int n) {
  int i = get_global_id(0);
  uint counts[NBINS];
  for (int b = 0; b < NBINS; b++) counts[b] = 0;
  for (int j = i + 1; j < n; j++) {
    int4 d = convert_int4(point[i]) - convert_int4(point[j]);
    d = max(d, -d);
    d = min(d, BOX - d);
    int r2 = d.x * d.x + d.y * d.y + d.z * d.z;
    int r = (int)sqrt((float)r2);
    if (r * r > r2) r--;
    if ((r + 1) * (r + 1) <= r2) r++;
    if (r < BOX / 2) counts[r / 2]++;
  }
  for (int b = 0; b < NBINS; b++)
    if (counts[b]) atomic_add(&hist[b], counts[b]);
}
