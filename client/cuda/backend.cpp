#include "client/cuda/backend.h"

#include "client/core/tuner.h"
#include "client/cuda/launcher.h"

namespace shortlist {
namespace client::cuda {
namespace {

class AppStream final : public Queue {
 public:
  AppStream(CUstream_st* stream, std::optional<int> device)
      : stream_(stream), context_(std::make_shared<AppContext>(stream, device)) {}

  CUstream_st* handle() const { return stream_; }
  bool is_capturing(CUstream_st* stream) const {
    const Current current(kernels::cuda::driver(), context_->handle());
    return cuda::is_capturing(stream);
  }

  std::shared_ptr<const Context> context() const override { return context_; }
  std::unique_ptr<client::Launcher> make_launcher(Built built) const override {
    return with_errors([&] { return std::make_unique<Launcher>(context_, std::move(built)); });
  }

 private:
  CUstream_st* stream_;
  std::shared_ptr<const AppContext> context_;
};

}  // namespace

std::unique_ptr<const Queue> wrap(CUstream_st* stream, std::optional<int> device) {
  return with_errors([&] { return std::make_unique<AppStream>(stream, device); });
}

void launch(LivePlan& plan, std::span<const DevicePointer> buffers,
            std::optional<CUstream_st*> stream) {
  // Only once the plan is known to be CUDA's.
  const auto own = [&]() -> const AppStream& {
    return static_cast<const AppStream&>(plan.queue());
  };
  const auto target = [&] { return stream.value_or(own().handle()); };
  const auto enqueue = [&](client::Launcher& launcher) {
    static_cast<Launcher&>(launcher).launch(buffers, target());
  };
  with_errors(
      [&] { plan.launch(v1::CUDA, enqueue, [&] { return !own().is_capturing(target()); }); });
}

}  // namespace client::cuda

void CudaPlan::launch_on(CUstream_st* const* stream, const DevicePointer* buffers,
                         size_t count) const {
  client::cuda::launch(*live_, {buffers, count},
                       stream != nullptr ? std::optional(*stream) : std::nullopt);
}

CudaPlan Client::tune_cuda(CUstream_st* stream, const Kernel& kernel, const Problem& problem,
                           const TuneOptions& options) const {
  return CudaPlan(Plan(client::at_boundary([&] {
    return state_->tune(client::cuda::wrap(stream), kernel.definition_, problem, options);
  })));
}

}  // namespace shortlist
