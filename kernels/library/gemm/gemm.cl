// What the GEMM variants share: how matrices are addressed, and the fused endings.
//
// Element (row, column) of a stored matrix is at offset + row * inc + column * ld. An operand is
// "along k" if its stored rows run along k: A when it is transposed, B when it is not.

#define OPERAND(x) __global const real *restrict x, int x##_offset, int x##_inc, int x##_ld

// Unless a matrix is a slice, the compiler knows that its rows are adjacent.
#define INC(x) (SLICED ? x##_inc : 1)
// The steps through an operand along m or n, and along k.
#define STEP_OUTER(x, along_k) ((along_k) ? x##_ld : INC(x))
#define STEP_INNER(x, along_k) ((along_k) ? INC(x) : x##_ld)

#define RESULT_LAYOUT __global real *c, int c_offset, int c_inc, int c_ld, real alpha
#define PASS_RESULT_LAYOUT c, c_offset, c_inc, c_ld, alpha

// ENDING(type, product, at) is what C gets at index `at`.
#if ENDING_BETA
#define RESULT RESULT_LAYOUT, real beta
#define PASS_RESULT PASS_RESULT_LAYOUT, beta
// With beta = 0, C may hold anything, NaN included.
#define ENDING(type, product, at) \
  (beta == 0 ? alpha * (product) : alpha * (product) + beta * *(__global type*)(c + (at)))
#elif ENDING_ADD
#define RESULT RESULT_LAYOUT, __global const real* d
#define PASS_RESULT PASS_RESULT_LAYOUT, d
#define ENDING(type, product, at) (alpha * (product) + *(__global const type*)(d + (at)))
#else
#define RESULT RESULT_LAYOUT
#define PASS_RESULT PASS_RESULT_LAYOUT
#if ENDING_EXP
#define ENDING(type, product, at) exp(alpha * (product))
#else
#define ENDING(type, product, at) (alpha * (product))
#endif
#endif

// In a batch, each layer of the grid takes one product, and the first takes number `first_product`.
#if BATCHED
#define BATCH , int first_product, int a_stride, int b_stride, int c_stride
#define FIND_PRODUCT()                                   \
  do {                                                   \
    const int product = first_product + get_group_id(2); \
    a_offset += product * a_stride;                      \
    b_offset += product * b_stride;                      \
    c_offset += product * c_stride;                      \
  } while (0)
#else
#define BATCH
#define FIND_PRODUCT()
#endif

// With LAYERED, each layer of the grid multiplies one slice of k into its own m x n partial result.
#if LAYERED
#define TARGET int slice, __global real *partial, int partial_ld
#define FIND_LAYER()                             \
  do {                                           \
    const int first_k = get_group_id(2) * slice; \
    k = min(slice, k - first_k);                 \
    a += first_k * STEP_INNER(a, A_ALONG_K);     \
    b += first_k * STEP_INNER(b, B_ALONG_K);     \
    partial += get_group_id(2) * n * partial_ld; \
  } while (0)
#else
#define TARGET RESULT BATCH
#define FIND_LAYER FIND_PRODUCT
#endif

// VW results in consecutive rows.
typedef VECTOR(VW) strip;
typedef union {
  strip whole;
  real lane[VW];
} strip_lanes;

// The loop over k: not unrolled, partly, or as far as a tile goes.
#if UNROLL == 1
#define UNROLL_K _Pragma("unroll 1")
#elif UNROLL == 4
#define UNROLL_K _Pragma("unroll 4")
#else
#define UNROLL_K _Pragma("unroll")
#endif

HELPER void write_element(real product, int row, int column, RESULT) {
  const int at = c_offset + row * INC(c) + column * c_ld;
  c[at] = ENDING(real, product, at);
}

// Leaves out the rows from m on.
HELPER void write_strip(strip product, int row, int column, int m, RESULT) {
#if C_ALIGNED
  const int at = c_offset + row + column * c_ld;
  if (row < m) *(__global strip*)(c + at) = ENDING(strip, product, at);
#else
  strip_lanes lanes;
  lanes.whole = product;
#pragma unroll
  for (int i = 0; i < VW; ++i) {
    if (row + i < m) write_element(lanes.lane[i], row + i, column, PASS_RESULT);
  }
#endif
}
