__kernel void rgb_reference(__global uint* hist, __global const uchar* image, uint pixels) {
  uint channel = get_global_id(1), counts[256];
  for (int b = 0; b < 256; b++) counts[b] = 0;
  for (uint p = get_global_id(0); p < pixels; p += get_global_size(0))
    counts[image[3 * p + channel]]++;
  for (int b = 0; b < 256; b++) atomic_add(&hist[channel * 256 + b], counts[b]);
}
