kernel void reference(global float *out, global const float *image, global const float *filter,
                      int n, int h, int w, int c)
{
    const int i = get_global_id(0);
    if (i >= n * h * w * c)
        return;
    const int ch = i % c, x = i / c % w, y = i / (c * w) % h;
    float sum = 0.0f;
    for (int dy = -2; dy <= 2; ++dy)
        for (int dx = -2; dx <= 2; ++dx)
            if (y + dy >= 0 && y + dy < h && x + dx >= 0 && x + dx < w)
                sum += filter[((dy + 2) * 5 + dx + 2) * c + ch] * image[i + (dy * w + dx) * c];
    out[i] = clamp(sum, 0.0f, 6.0f);
}
