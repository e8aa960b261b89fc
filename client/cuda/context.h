#pragma once

// The app's CUDA context, and the care that calls into it need.

#include <functional>
#include <memory>
#include <optional>

#include "client/core/backend.h"
#include "kernels/cuda/driver.h"

namespace shortlist::client::cuda {

using kernels::cuda::Address;

// The handles of CU_STREAM_LEGACY and CU_STREAM_PER_THREAD. With null, they are the streams of
// whichever context is current.
inline constexpr uintptr_t kLegacyStream = 1;
inline constexpr uintptr_t kPerThreadStream = 2;

// Throws the exception in hand as an Error.
[[noreturn]] void rethrow_as_error();

template <typename Work>
decltype(auto) with_errors(const Work& work) {
  try {
    return work();
  } catch (const std::runtime_error&) {
    rethrow_as_error();
  }
}

// The calls that only an app's process makes.
struct AppDriver {
  static const AppDriver& get();

  const kernels::cuda::Driver& common = kernels::cuda::driver();
  // Since CUDA 12.0.
  kernels::cuda::Entry<CUctx_st*, uint64_t*> context_get_id{common.find, "cuCtxGetId"};
  kernels::cuda::Entry<Address*, size_t, CUstream_st*> allocate_in_order{common.find,
                                                                         "cuMemAllocAsync"};
  kernels::cuda::Entry<Address, CUstream_st*> free_in_order{common.find, "cuMemFreeAsync"};
};

// Makes a context the thread's current one for a scope.
class Current {
 public:
  Current(const kernels::cuda::Driver& driver, CUctx_st* context) : driver_(driver) {
    CUctx_st* current = nullptr;
    driver_.context_get_current(&current);
    is_pushed_ = current != context;
    if (is_pushed_) driver_.context_push(context);
  }
  ~Current() {
    if (CUctx_st* popped = nullptr; is_pushed_) driver_.context_pop.attempt(&popped);
  }
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;

 private:
  const kernels::cuda::Driver& driver_;
  bool is_pushed_;
};

// For a scope, lets the thread load, allocate and free while the app is capturing a graph. The
// driver forbids that by default, in case the graph was meant to repeat those calls.
class OutsideCapture {
 public:
  OutsideCapture();
  ~OutsideCapture();
  OutsideCapture(const OutsideCapture&) = delete;
  OutsideCapture& operator=(const OutsideCapture&) = delete;

 private:
  // CU_STREAM_CAPTURE_MODE_RELAXED, and then the mode to go back to.
  int mode_ = 2;
};

bool is_capturing(CUstream_st* stream);

class AppContext final : public Context, public std::enable_shared_from_this<AppContext> {
 public:
  // See wrap().
  AppContext(CUstream_st* stream, std::optional<int> ordinal);

  v1::Backend backend() const override { return v1::CUDA; }
  std::string id() const override;
  v1::Device profile() const override;
  // It makes no call into the context, which the app may end during a tuning in the background.
  std::shared_ptr<const Program> build(const v1::Program& program) const override;

  CUctx_st* handle() const { return handle_; }

  // Makes something that holds the context's modules, memory or events. It is destroyed in the
  // context, unless that has ended and taken them with it, as after cudaDeviceReset().
  template <typename Holder, typename... Arguments>
  std::shared_ptr<Holder> make(Arguments&&... arguments) const {
    const Current current(kernels::cuda::driver(), handle_);
    const OutsideCapture outside;
    return {new Holder(std::forward<Arguments>(arguments)...),
            [self = shared_from_this()](Holder* holder) {
              self->if_alive([holder] { delete holder; });
            }};
  }

 private:
  // Contexts can have the same handle one after another, but never the same number.
  std::optional<uint64_t> number() const;
  void if_alive(const std::function<void()>& clean_up) const noexcept;

  CUctx_st* handle_ = nullptr;
  // Set if this holds a reference to a primary context.
  std::shared_ptr<CUctx_st> retained_;
  int device_ = 0;
  std::optional<uint64_t> number_;
};

}  // namespace shortlist::client::cuda
