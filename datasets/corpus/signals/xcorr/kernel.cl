#pragma OPENCL EXTENSION cl_khr_fp64 : enable

// r[lag] = sum over i of a[i] * b[i + lag]. A group takes a range of lags and a slice of time,
// and stages `batch` samples at once in local memory (none if batch is 0).
#define group_lags (lag_threads * lags_each)
#define group_size (lag_threads * time_threads)

kernel void correlate_slices(global double *partial, global const double *a,
                             global const double *b, int n, int lags, int per_slice)
{
    int u = get_local_id(0), v = get_local_id(1);
    int lag0 = get_group_id(0) * group_lags;
    int begin = get_group_id(1) * per_slice, end = min(begin + per_slice, n);
    double sum[lags_each] = {0.0};

#if batch
    local double sa[batch], sb[batch + group_lags];
    while (begin < end) {
        int count = min(batch, end - begin);
        for (int i = v * lag_threads + u; i < count + group_lags; i += group_size) {
            if (i < count) sa[i] = a[begin + i];
            sb[i] = b[min(begin + lag0 + i, n + lags - 1)];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lag0 + u < lags) {
            #pragma unroll unroll_by
            for (int i = v; i < count; i += time_threads) {
                #pragma unroll
                for (int k = 0; k < lags_each; k++)
                    sum[k] = fma(sa[i], sb[i + u + k * lag_threads], sum[k]);
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        begin += batch;
    }
#else
    if (lag0 + u < lags) {
        #pragma unroll unroll_by
        for (int i = begin + v; i < end; i += time_threads) {
            #pragma unroll
            for (int k = 0; k < lags_each; k++)
                sum[k] = fma(a[i], b[i + min(lag0 + u + k * lag_threads, lags - 1)], sum[k]);
        }
    }
#endif

    partial += get_group_id(1) * lags + lag0;
#if time_threads > 1
    local double sums[time_threads][group_lags];
    for (int k = 0; k < lags_each; k++) sums[v][u + k * lag_threads] = sum[k];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int j = v * lag_threads + u; j < group_lags; j += group_size) {
        double total = 0.0;
        for (int t = 0; t < time_threads; t++) total += sums[t][j];
        if (lag0 + j < lags) partial[j] = total;
    }
#else
    for (int k = 0; k < lags_each; k++)
        if (lag0 + u + k * lag_threads < lags) partial[u + k * lag_threads] = sum[k];
#endif
}

kernel void add_slices(global double *r, global const double *partial, int lags, int used)
{
    int lag = get_global_id(0);
    if (lag >= lags) return;
    double total = 0.0;
    for (int s = 0; s < used; s++) total += partial[s * lags + lag];
    r[lag] = total;
}
