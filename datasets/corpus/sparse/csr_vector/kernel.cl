// LANES work-items share a row, and a group takes PASSES batches of rows in turn.

#define ROWS_AT_ONCE (BLOCK_SIZE / LANES)

__kernel void spmv_csr_vector(const int rows, __global const int *restrict row_ptr,
                              __global const int *restrict col_idx,
                              __global const float *restrict values,
                              __global const float *restrict x, __global float *restrict y)
{
#if LANES > 1
    __local float partial[BLOCK_SIZE];
#endif
    const int tid = get_local_id(0);
    const int lane = tid % LANES;

    for (int pass = 0; pass < PASSES; pass++) {
        const int batch = GRID_STRIDE ? pass * get_num_groups(0) + get_group_id(0)
                                      : get_group_id(0) * PASSES + pass;
        const int row = batch * ROWS_AT_ONCE + tid / LANES;

        float sum = 0.0f;
        if (row < rows) {
            const int end = row_ptr[row + 1];
            int j = row_ptr[row] + lane;
#if ACCUMULATORS > 1
            // Independent sums keep several gathers in flight.
            float acc[ACCUMULATORS] = {0.0f};
            while (j + (ACCUMULATORS - 1) * LANES < end) {
#pragma unroll
                for (int u = 0; u < ACCUMULATORS; u++, j += LANES)
                    acc[u] += values[j] * x[col_idx[j]];
            }
            for (int u = 0; u < ACCUMULATORS; u++)
                sum += acc[u];
#endif
            while (j < end) {
                sum += values[j] * x[col_idx[j]];
                j += LANES;
            }
        }

#if LANES > 1
        partial[tid] = sum;
        barrier(CLK_LOCAL_MEM_FENCE);
#if TREE
        for (int offset = LANES >> 1; offset > 0; offset >>= 1) {
            if (lane < offset)
                partial[tid] = sum += partial[tid + offset];
            barrier(CLK_LOCAL_MEM_FENCE);
        }
#else
        if (lane == 0) {
            for (int other = 1; other < LANES; other++)
                sum += partial[tid + other];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
#endif
        if (lane == 0 && row < rows)
            y[row] = sum;
    }
}
