#define FULL_MASK 0xffffffffu
#define WARPS (THREADS / 32)
#define CHUNK (THREADS * ITEMS)
#define SLOT(i) ((i) + PAD * ((i) >> 5))

static __device__ __forceinline__ int warp_inclusive_scan(int value, int lane)
{
#pragma unroll
    for (int delta = 1; delta < 32; delta <<= 1) {
        int before = __shfl_up_sync(FULL_MASK, value, delta);
        if (lane >= delta) value += before;
    }
    return value;
}

/* The sum of `value` over the threads before this one, and over all of them in *total. */
static __device__ __forceinline__ int block_exclusive_scan(int value, int *total)
{
    int tid = threadIdx.x;
#if SHUFFLE
    __shared__ int warp_totals[WARPS];
    int sum = warp_inclusive_scan(value, tid & 31);
    __syncthreads();
    if ((tid & 31) == 31) warp_totals[tid >> 5] = sum;
    __syncthreads();
    *total = 0;
    for (int w = 0; w < WARPS; w++) {
        if (w < (tid >> 5)) sum += warp_totals[w];
        *total += warp_totals[w];
    }
    return sum - value;
#else
    __shared__ int sums[THREADS];
    int sum = value;
    for (int delta = 1; delta <= THREADS; delta <<= 1) {
        __syncthreads();
        sums[tid] = sum;
        __syncthreads();
        if (tid >= delta) sum += sums[tid - delta];
    }
    *total = sums[THREADS - 1];
    return sum - value;
#endif
}

/* A block walks along one channel, a chunk at a time. */
extern "C" __global__ void __launch_bounds__(THREADS)
running_sum(int *out, const short *in, int length)
{
    int tid = threadIdx.x, carry = 0;
    in += (size_t)blockIdx.x * length;
    out += (size_t)blockIdx.x * length;
#if EXCHANGE
    __shared__ int buffer[SLOT(CHUNK)];
#endif

    for (int start = 0; start < length; start += CHUNK) {
        int items[ITEMS], sum = 0, total;
#if EXCHANGE == 2
        __syncthreads();
#pragma unroll
        for (int i = tid; i < CHUNK; i += THREADS)
            buffer[SLOT(i)] = start + i < length ? in[start + i] : 0;
        __syncthreads();
#endif
#pragma unroll
        for (int k = 0; k < ITEMS; k++) {
            int i = tid * ITEMS + k;
#if EXCHANGE == 2
            sum += buffer[SLOT(i)];
#else
            sum += start + i < length ? in[start + i] : 0;
#endif
            items[k] = sum;
        }
        int offset = carry + block_exclusive_scan(sum, &total);
        carry += total;
#pragma unroll
        for (int k = 0; k < ITEMS; k++) {
            int i = tid * ITEMS + k;
#if EXCHANGE
            buffer[SLOT(i)] = offset + items[k];
#else
            if (start + i < length) out[start + i] = offset + items[k];
#endif
        }
#if EXCHANGE
        __syncthreads();
        for (int i = tid; i < CHUNK && start + i < length; i += THREADS)
            out[start + i] = buffer[SLOT(i)];
#endif
    }
}
