#pragma once

// What a CUDA app does with the driver, for the stand-in and for a real one.

#include <functional>
#include <memory>
#include <vector>

#include "kernels/cuda/driver.h"
#include "shortlist/shortlist.h"

namespace shortlist::testing {

using kernels::cuda::Address;
using kernels::cuda::driver;
using Floats = std::vector<float>;

template <typename... Arguments>
void call_driver(const char* name, Arguments... arguments) {
  kernels::cuda::Entry<Arguments...>(driver().find, name)(arguments...);
}

// Makes the first device's primary context the thread's, as the runtime API does.
inline CUctx_st* use_primary_context() {
  CUctx_st* context = nullptr;
  driver().primary_context_retain(&context, 0);
  driver().context_set_current(context);
  return context;
}

inline std::shared_ptr<CUstream_st> make_stream() {
  CUstream_st* stream = nullptr;
  driver().stream_create(&stream, 0);
  return {stream, [](CUstream_st* ended) { driver().stream_destroy.attempt(ended); }};
}

// It starts `offset_bytes` after an address that suits any load.
class DeviceFloats {
 public:
  explicit DeviceFloats(const Floats& contents, size_t offset_bytes = 0)
      : count_(contents.size()), offset_bytes_(offset_bytes) {
    driver().allocate(&start_, count_ * sizeof(float) + offset_bytes);
    write(contents);
  }
  ~DeviceFloats() { driver().free.attempt(start_); }
  DeviceFloats(const DeviceFloats&) = delete;
  DeviceFloats& operator=(const DeviceFloats&) = delete;

  Address get() const { return start_ + offset_bytes_; }
  void write(const Floats& contents) const {
    call_driver("cuCtxSynchronize");
    call_driver("cuMemcpyHtoD_v2", get(), contents.data(), count_ * sizeof(float));
    call_driver("cuCtxSynchronize");
  }
  Floats read() const {
    Floats contents(count_);
    call_driver("cuCtxSynchronize");
    call_driver("cuMemcpyDtoH_v2", contents.data(), get(), count_ * sizeof(float));
    return contents;
  }

 private:
  Address start_ = 0;
  size_t count_;
  size_t offset_bytes_;
};

// What `work` enqueues on the stream, captured in the mode that forbids the most.
class Graph {
 public:
  Graph(CUstream_st* stream, const std::function<void()>& work) {
    call_driver("cuStreamBeginCapture_v2", stream, 0);
    work();
    void* graph = nullptr;
    call_driver("cuStreamEndCapture", stream, &graph);
    call_driver("cuGraphInstantiateWithFlags", &executable_, graph, 0ULL);
    call_driver("cuGraphDestroy", graph);
  }
  ~Graph() {
    kernels::cuda::Entry<void*>(driver().find, "cuGraphExecDestroy").attempt(executable_);
  }
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  void launch(CUstream_st* stream) const { call_driver("cuGraphLaunch", executable_, stream); }

 private:
  void* executable_ = nullptr;
};

// y += alpha * x, four floats at a time.
inline constexpr const char* kCudaAxpy = R"(
  extern "C" __global__ void axpy(float* y, const float* x, float alpha, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (4 * i >= n) return;
    const float4 a = reinterpret_cast<const float4*>(x)[i];
    float4& b = reinterpret_cast<float4*>(y)[i];
    b = make_float4(b.x + alpha * a.x, b.y + alpha * a.y, b.z + alpha * a.z, b.w + alpha * a.w);
  })";
inline constexpr int kCudaLength = 256;

inline Spec cuda_axpy() {
  return Spec::cuda(kCudaAxpy)
      .size("n", kCudaLength)
      .parameter("BLOCK", {32, 64})
      .buffer("y", "float", "n", {.access = Access::kInOut})
      .buffer("x", "float", "n")
      .scalar("alpha", "float", 2)
      .scalar("n", "int", "n")
      .cuda_launch({.kernel = "axpy", .grid = {"ceil_div(n // 4, BLOCK)"}, .block = {"BLOCK"}});
}

// y = gains[0] * x + gains[1], by way of a template, a symbol, dynamic shared memory and a scratch
// buffer. Its default config is by far the slower one.
inline Spec cuda_stages() {
  return Spec::cuda(R"(
      namespace stages {
      __constant__ float gains[2];
      template <int WASTE> __global__ void scale(float* staged, const float* x) {
        extern __shared__ float tile[];
        volatile float* own = tile + threadIdx.x;
        const int i = blockIdx.x * blockDim.x + threadIdx.x;
        for (int j = 0; j <= WASTE; ++j) *own = gains[0] * x[i];
        staged[i] = *own;
      }
      __global__ void shift(float* y, const float* staged) {
        const int i = blockIdx.x * blockDim.x + threadIdx.x;
        y[i] = staged[i] + gains[1];
      }
      })")
      .name("stages")
      .size("n", kCudaLength)
      .parameter("WASTE", {2000, 0})
      .buffer("y", "float", "n", {.access = Access::kOut})
      .buffer("x", "float", "n")
      .buffer("gains", "float", 2)
      .symbol("stages::gains")
      .buffer("staged", "float", "n", {.access = Access::kScratch})
      .cuda_launch({.kernel = "stages::scale<WASTE>",
                    .grid = {"n // 32"},
                    .block = {32},
                    .arguments = {"staged", "x"},
                    .shared_bytes = 32 * sizeof(float)})
      .cuda_launch({.kernel = "stages::shift",
                    .grid = {"n // 32"},
                    .block = {32},
                    .arguments = {"y", "staged"}});
}

}  // namespace shortlist::testing
