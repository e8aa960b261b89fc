/* PARTS work-items each take a stretch of a block, and their remainders are then combined.
   TABLE_SPACE: 0 global, 1 constant, 2 local with REPLICAS interleaved copies. */
#define POLY 0x82f63b78u
#define TIMES_X(r) (((r) >> 1) ^ ((r) & 1 ? POLY : 0))

/* The product of two bit-reversed polynomials, modulo POLY. */
uint multiply(uint a, uint b)
{
	uint product = 0;
	for (int bit = 0; bit < 32; bit++, a <<= 1, b = TIMES_X(b))
		product ^= a >> 31 ? b : 0;
	return product;
}

/* SLICES byte tables, then for each part the factor that carries it to the block's end. */
__kernel void build_tables(__global uint *tables, uint bytes)
{
	uint i = get_global_id(0);
	if (i < 256 * SLICES) {
		uint r = i & 255;
		for (uint bit = 0; bit < 8 * (i / 256 + 1); bit++)
			r = TIMES_X(r);
		tables[i] = r;
	} else if (i < 256 * SLICES + PARTS) {
		uint factor = 1u << 31, square = 1u << 23;
		for (uint e = (256 * SLICES + PARTS - 1 - i) * (bytes / PARTS); e; e >>= 1) {
			if (e & 1)
				factor = multiply(factor, square);
			square = multiply(square, square);
		}
		tables[i] = factor;
	}
}

#if TABLE_SPACE == 1
#define TABLE_PTR __constant uint *
#else
#define TABLE_PTR __global const uint *restrict
#endif
#if TABLE_SPACE == 2
#define T(slice, byte) copies[((slice) * 256 + (byte)) * REPLICAS + lid % REPLICAS]
#else
#define T(slice, byte) tables[(slice) * 256 + (byte)]
#endif
#define FOLD(s, w) \
	(T(s + 3, w & 255) ^ T(s + 2, w >> 8 & 255) ^ T(s + 1, w >> 16 & 255) ^ T(s, w >> 24))

__kernel void crc_blocks(__global uint *crc, __global const uint *restrict data, TABLE_PTR tables,
			 uint blocks, uint bytes)
{
	uint lid = get_local_id(0), gid = get_global_id(0);
	uint block = gid / PARTS, part = gid % PARTS, length = bytes / 4 / PARTS;
#if TABLE_SPACE == 2
	__local uint copies[256 * SLICES * REPLICAS];
	for (uint e = lid; e < 256 * SLICES * REPLICAS; e += GROUP)
		copies[e] = tables[e / REPLICAS];
	barrier(CLK_LOCAL_MEM_FENCE);
#endif

	uint r = part == 0 ? ~0u : 0;
	if (block < blocks) {
		__global const uint *p = data + gid * length;
		for (uint left = length; left > 0; left -= WORDS, p += WORDS) {
#if WORDS == 4
			uint4 v = *(__global const uint4 *)p;
			uint w[4] = {v.x, v.y, v.z, v.w};
#elif WORDS == 2
			uint2 v = *(__global const uint2 *)p;
			uint w[2] = {v.x, v.y};
#else
			uint w[1] = {*p};
#endif
#pragma unroll
			for (int k = 0; k < WORDS; k += SLICES == 8 ? 2 : 1) {
				r ^= w[k];
#if SLICES == 8
				r = FOLD(4, r) ^ FOLD(0, w[k + 1]);
#elif SLICES == 4
				r = FOLD(0, r);
#else
				for (int b = 0; b < 4; b++)
					r = T(0, r & 255) ^ r >> 8;
#endif
			}
		}
	}

#if PARTS > 1
	__local uint carried[GROUP];
	carried[lid] = r = multiply(r, tables[256 * SLICES + part]);
	barrier(CLK_LOCAL_MEM_FENCE);
	if (part == 0)
		for (int k = 1; k < PARTS; k++)
			r ^= carried[lid + k];
#endif
	if (part == 0 && block < blocks)
		crc[block] = ~r;
}
