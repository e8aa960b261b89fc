// A work-item tests KEYS keys, IN_FLIGHT at a time, and drops a key once a probe has missed.
// PACKING: 0 sets bits with local atomics, 1 gathers local flags, 2 writes whole bytes directly.
#define TILE (THREADS * KEYS)

typedef struct {
  uint at, stride, alive;
} Probe;

static Probe start_probe(ulong key) {
  key = (key ^ (key >> 31)) * 0x9e3779b97f4a7c15UL;
  key = (key ^ (key >> 29)) * 0xd6e8feb86659fd93UL;
  const Probe probe = {(uint)(key >> 32), (uint)(key >> 7) | 1, 1};
  return probe;
}

static uint slot_of(uint lid, uint k) { return RUNS ? lid * KEYS + k : k * THREADS + lid; }

__kernel void bloom_lookup(__global uchar* restrict found, __global const ulong* restrict keys,
                           __global const uint* restrict filter, const uint n, const uint mask) {
  const uint lid = get_local_id(0);
  const uint base = get_group_id(0) * TILE;

  uint hits = 0;
#pragma unroll 1
  for (uint k = 0; k < KEYS && base + slot_of(lid, k) < n; k += IN_FLIGHT) {
    Probe probe[IN_FLIGHT];
#pragma unroll
    for (uint f = 0; f < IN_FLIGHT; ++f) {
      const uint i = base + slot_of(lid, k + f);
      probe[f] = start_probe(keys[min(i, n - 1)]);
      probe[f].alive = i < n;
    }
    uint any_alive = 1;
    for (int done = 0; done < PROBES && any_alive; done += PROBES_PER_TEST) {
      any_alive = 0;
#pragma unroll
      for (uint f = 0; f < IN_FLIGHT; ++f) {
        if (!probe[f].alive) continue;
#pragma unroll
        for (int p = 0; p < PROBES_PER_TEST; ++p) {
          const uint bit = probe[f].at & mask;
          probe[f].alive &= filter[bit / 32] >> (bit % 32);
          probe[f].at += probe[f].stride;
        }
        any_alive |= probe[f].alive;
      }
    }
#pragma unroll
    for (uint f = 0; f < IN_FLIGHT; ++f) hits |= probe[f].alive << (k + f);
  }

#if PACKING == 0
  __local uint bitmap[TILE / 32];
  if (lid < TILE / 32) bitmap[lid] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint k = 0; k < KEYS; ++k) {
    const uint slot = slot_of(lid, k);
    if (hits >> k & 1) atomic_or(&bitmap[slot / 32], 1u << (slot % 32));
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint b = lid; b < TILE / 8 && base + 8 * b < n; b += THREADS)
    found[base / 8 + b] = (uchar)(bitmap[b / 4] >> (b % 4 * 8));
#elif PACKING == 1
  __local uchar flag[TILE];
  for (uint k = 0; k < KEYS; ++k) flag[slot_of(lid, k)] = hits >> k & 1;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint b = lid; b < TILE / 8 && base + 8 * b < n; b += THREADS) {
    uint byte = 0;
    for (uint k = 0; k < 8; ++k) byte |= flag[8 * b + k] << k;
    found[base / 8 + b] = (uchar)byte;
  }
#else
  for (uint k = 0; k < KEYS; k += 8) {
    const uint i = base + slot_of(lid, k);
    if (i < n) found[i / 8] = (uchar)(hits >> k);
  }
#endif
}
