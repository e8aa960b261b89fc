// The matrix maps output pixels to source positions in 16.16 fixed point. Outside is transparent.
// A work-item's COUNT pixels are adjacent (WALK 0), a patch apart in x (1), or in y (2).
#define PATCH_H (THREADS / PATCH_W)
#define TILE_W (WALK == 2 ? PATCH_W : PATCH_W * COUNT)
#define TILE_H (WALK == 2 ? PATCH_H * COUNT : PATCH_H)

uint texel(__global const uint *src, int x, int y, int sw, int sh)
{
	return (uint)x < (uint)sw && (uint)y < (uint)sh ? src[y * sw + x] : 0u;
}

// (a * (256 - t) + b * t) / 256 in each of the four channels
uint blend(uint a, uint b, uint t)
{
#if BLEND == 0
	uint4 wide = convert_uint4(as_uchar4(a)) * (256 - t) + convert_uint4(as_uchar4(b)) * t;
	return as_uint(convert_uchar4(wide >> 8));
#elif BLEND == 1
	// two channels to a multiplication
	const uint mask = 0x00ff00ffu;
	uint rb = (a & mask) * (256 - t) + (b & mask) * t;
	uint ga = (a >> 8 & mask) * (256 - t) + (b >> 8 & mask) * t;
	return (rb >> 8 & mask) | (ga & ~mask);
#else
	// exact, since every intermediate fits in 17 bits
	float4 fa = convert_float4(as_uchar4(a)), fb = convert_float4(as_uchar4(b));
	return as_uint(convert_uchar4(fa + (fb - fa) * (t * 0.00390625f)));
#endif
}

__kernel void warp_affine(__global uint *restrict dst, __global const uint *restrict src,
			  int dw, int dh, int sw, int sh,
			  int m00, int m01, int m02, int m10, int m11, int m12)
{
	// Consecutive groups go down a band of BAND tiles before they move right.
	int per_band = (dw + TILE_W - 1) / TILE_W * BAND;
	int group = get_group_id(0), lane = get_local_id(0);
	int tile_x = group % per_band / BAND;
	int tile_y = group / per_band * BAND + group % BAND;

	int x = tile_x * TILE_W + lane % PATCH_W * (WALK == 0 ? COUNT : 1);
	int y = tile_y * TILE_H + lane / PATCH_W;

#pragma unroll
	for (int n = 0; n < COUNT; n++) {
		if (x < dw && y < dh) {
			int u = m00 * x + m01 * y + m02, v = m10 * x + m11 * y + m12;
			int sx = u >> 16, sy = v >> 16;
			uint fx = u >> 8 & 255, fy = v >> 8 & 255;
			uint upper = blend(texel(src, sx, sy, sw, sh),
					   texel(src, sx + 1, sy, sw, sh), fx);
			uint lower = blend(texel(src, sx, sy + 1, sw, sh),
					   texel(src, sx + 1, sy + 1, sw, sh), fx);
			dst[y * dw + x] = blend(upper, lower, fy);
		}
		if (WALK == 2)
			y += PATCH_H;
		else
			x += WALK == 1 ? PATCH_W : 1;
	}
}
