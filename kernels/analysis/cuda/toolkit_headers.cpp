#include "kernels/analysis/cuda/toolkit_headers.h"

#include <algorithm>
#include <string_view>

#include "kernels/analysis/parser/lexer.h"

namespace shortlist::kernels::analysis {
namespace {

constexpr std::string_view kStandard = R"(
namespace std {
template <class T, T N> struct integral_constant {
  static constexpr T value = N;
  static constexpr operator T() { return N; }
};
using true_type = integral_constant<int, 1>;
using false_type = integral_constant<int, 0>;
template <class A, class B> struct is_same : false_type {};
template <class A> struct is_same<A, A> : true_type {};
template <class A, class B> constexpr int is_same_v = is_same<A, B>::value;
template <int C, class A, class B> struct conditional { using type = A; };
template <class A, class B> struct conditional<0, A, B> { using type = B; };
template <int C, class A, class B> using conditional_t = typename conditional<C, A, B>::type;
template <int C, class T = void> struct enable_if { using type = T; };
template <class T> struct enable_if<0, T> {};
template <int C, class T = void> using enable_if_t = typename enable_if<C, T>::type;
template <class T> struct numeric_limits {
  static T max() { return FLT_MAX; }
  static T min() { return FLT_MAX; }
  static T lowest() { return FLT_MAX; }
  static T infinity() { return FLT_MAX; }
  static T epsilon() { return FLT_MAX; }
};
template <class T> void swap(T& a, T& b) { T kept = a; a = b; b = kept; }
}
namespace cuda { namespace std = ::std; }
)";

constexpr std::string_view kGroups = R"(
namespace cooperative_groups {
struct thread_block {
  static void sync() { __syncthreads(); }
  static unsigned thread_rank() {
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  }
  static unsigned size() { return blockDim.x * blockDim.y * blockDim.z; }
  static unsigned num_threads() { return size(); }
  static dim3 group_index() { return blockIdx; }
  static dim3 thread_index() { return threadIdx; }
  static dim3 group_dim() { return blockDim; }
  static dim3 dim_threads() { return blockDim; }
};
using thread_group = thread_block;
struct grid_group {
  static void sync() { __syncthreads(); }
  static unsigned block_rank() {
    return (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  }
  static unsigned num_blocks() { return gridDim.x * gridDim.y * gridDim.z; }
  static unsigned thread_rank() {
    return block_rank() * thread_block::size() + thread_block::thread_rank();
  }
  static unsigned size() { return num_blocks() * thread_block::size(); }
  static unsigned num_threads() { return size(); }
};
struct cluster_group {
  static void sync() { __syncthreads(); }
  static unsigned num_blocks() { return __cluster_blocks(); }
  static unsigned block_rank() { return grid_group::block_rank() % __cluster_blocks(); }
  static unsigned thread_rank() {
    return block_rank() * thread_block::size() + thread_block::thread_rank();
  }
  static unsigned size() { return num_blocks() * thread_block::size(); }
  static unsigned num_threads() { return size(); }
  static dim3 dim_blocks() { return dim3(__cluster_blocks(), 1, 1); }
  template <class T> static T* map_shared_rank(T* address, int rank) { return address; }
};
template <unsigned N, class Parent = void> struct thread_block_tile {
  static void sync() { if (N > 32) __syncthreads(); }
  static constexpr unsigned size() { return N; }
  static constexpr unsigned num_threads() { return N; }
  static unsigned thread_rank() { return thread_block::thread_rank() % N; }
  static unsigned meta_group_rank() { return thread_block::thread_rank() / N; }
  static unsigned meta_group_size() { return thread_block::size() / N; }
  template <class T> static T shfl(T value, int lane) { return __shfl_sync(0, value, lane); }
  template <class T> static T shfl_up(T value, int by) { return shfl(value, by); }
  template <class T> static T shfl_down(T value, int by) { return shfl(value, by); }
  template <class T> static T shfl_xor(T value, int by) { return shfl(value, by); }
  static unsigned ballot(int holds) { return __ballot_sync(0, holds); }
  static int any(int holds) { return ballot(holds); }
  static int all(int holds) { return ballot(holds); }
};
using coalesced_group = thread_block_tile<32>;
thread_block this_thread_block() { return {}; }
grid_group this_grid() { return {}; }
cluster_group this_cluster() { return {}; }
coalesced_group coalesced_threads() { return {}; }
template <unsigned N, class G> thread_block_tile<N> tiled_partition(G parent) { return {}; }
template <class G> void sync(G group) { G::sync(); }
template <class G> void wait(G group) { G::sync(); }
template <int N, class G> void wait_prior(G group) { G::sync(); }
template <class G, class T, class U> void memcpy_async(G group, T* to, const U* from, int bytes) {
  __group_copy(to, from, bytes / sizeof(T));
}
template <class T> struct plus { static T operator()(T a, T b) { return a + b; } };
template <class T> struct less { static T operator()(T a, T b) { return min(a, b); } };
template <class T> struct greater { static T operator()(T a, T b) { return max(a, b); } };
template <class T> struct bit_and { static T operator()(T a, T b) { return a & b; } };
template <class T> struct bit_or { static T operator()(T a, T b) { return a | b; } };
template <class T> struct bit_xor { static T operator()(T a, T b) { return a ^ b; } };
template <class G, class T, class F> T reduce(G group, T value, F join) {
  __unroll() for (int by = G::size() / 2; by > 0; by /= 2) value = join(value, G::shfl(value, by));
  return value;
}
template <class G, class T, class F> T inclusive_scan(G g, T x, F f) { return reduce(g, x, f); }
template <class G, class T, class F> T exclusive_scan(G g, T x, F f) { return reduce(g, x, f); }
template <class G, class T> T inclusive_scan(G g, T x) { return reduce(g, x, plus<T>()); }
template <class G, class T> T exclusive_scan(G g, T x) { return reduce(g, x, plus<T>()); }
}
)";

constexpr std::string_view kPipelines = R"(
namespace cuda {
enum thread_scope { thread_scope_system, thread_scope_device, thread_scope_block, thread_scope_thread };
template <int N> using aligned_size_t = size_t;
template <int Scope, int Stages> struct pipeline_shared_state {};
template <int Scope> struct pipeline {
  static void producer_acquire() {}
  static void producer_commit() {}
  static void consumer_wait() { if (Scope != thread_scope_thread) __syncthreads(); }
  static void consumer_release() {}
};
template <int Scope> struct barrier {
  static void arrive_and_wait() { __syncthreads(); }
};
template <int Scope> void init(barrier<Scope>* meeting, int count) {}
pipeline<thread_scope_thread> make_pipeline() { return {}; }
template <class G, class S> pipeline<thread_scope_block> make_pipeline(G group, S* state) { return {}; }
template <int N, class P> void pipeline_consumer_wait_prior(P stages) {}
template <class T, class U, class P> void memcpy_async(T* to, const U* from, int bytes, P stages) {
  memcpy(to, from, bytes);
}
template <class G, class T, class U, class P>
void memcpy_async(G group, T* to, const U* from, int bytes, P stages) {
  __group_copy(to, from, bytes / sizeof(T));
}
}
)";

// A product of 16 by 8 by 16 halves is one instruction. Tensor cores take as many bytes a cycle of
// narrower types and of tf32, and a quarter as many of doubles.
constexpr std::string_view kFragments = R"(
namespace nvcuda { namespace wmma {
struct matrix_a { enum { side = 0 }; };
struct matrix_b { enum { side = 1 }; };
struct accumulator { enum { side = 2 }; };
struct row_major { enum { turned = 0 }; };
struct col_major { enum { turned = 1 }; };
enum layout_t { mem_row_major, mem_col_major };
namespace precision { using tf32 = float; }
template <class Use, int M, int N, int K, class T, class Layout = row_major> struct fragment {
  using element_type = T;
  using storage_element_type = T;
  enum {
    is_factor = Use::side < 2,
    height = Use::side == 1 ? K : M,
    width = Use::side == 0 ? K : N,
    rows = Layout::turned ? width : height,
    columns = Layout::turned ? height : width,
    num_elements = rows * columns / 32,
    num_storage_elements = num_elements,
    work = M * N * K * (sizeof(T) == 8 ? 32 : sizeof(T))
  };
  T x[num_elements];
};
template <class F, class T> void fill_fragment(F& tile, T value) { tile.x[0] = value; }
template <class F, class T> void load_matrix_sync(F& tile, const T* from, int pitch, int turned = 0) {
  tile.x[0] = __tile_load(from, pitch, turned ? F::columns : F::rows,
                          turned ? F::rows : F::columns, F::is_factor);
}
template <class F, class T> void store_matrix_sync(T* to, const F& tile, int pitch, int turned) {
  __tile_store(to, pitch, turned ? F::columns : F::rows, turned ? F::rows : F::columns, tile.x[0]);
}
template <class D, class A, class B, class C>
void mma_sync(D& d, const A& a, const B& b, const C& c, int saturate = 0) {
  d.x[0] = __matrix_product(a.x[0], b.x[0], c.x[0], A::work / 4096.0f);
}
} }
)";

constexpr std::string_view kCountingBarriers = R"(
int __syncthreads_count(int holds) { __syncthreads(); return __ballot_sync(0, holds); }
int __syncthreads_and(int holds) { return __syncthreads_count(holds); }
int __syncthreads_or(int holds) { return __syncthreads_count(holds); }
)";

struct Header {
  Header(std::initializer_list<std::string_view> words, std::string_view text) : names(words) {
    const LexedSource lexed(text);
    for (const Tokens& line : lexed.lines()) {
      for (const Token& token : line) tokens.emplace_back(token.text);
    }
  }

  // A source that uses it has one of these.
  std::vector<std::string_view> names;
  std::vector<std::string> tokens;
};

}  // namespace

std::vector<std::string> toolkit_declarations(std::span<const std::string> source) {
  static const std::vector<Header> headers{
      {{"std"}, kStandard},
      {{"cooperative_groups"}, kGroups},
      {{"cuda"}, kPipelines},
      {{"nvcuda"}, kFragments},
      {{"__syncthreads_count", "__syncthreads_and", "__syncthreads_or"}, kCountingBarriers}};
  std::vector<std::string> tokens;
  for (const Header& header : headers) {
    if (std::ranges::find_first_of(source, header.names) == source.end()) continue;
    tokens.insert(tokens.end(), header.tokens.begin(), header.tokens.end());
  }
  return tokens;
}

}  // namespace shortlist::kernels::analysis
