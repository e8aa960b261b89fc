#include "server/worker/cuda/launches.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "kernels/spec/cuda_rules.h"
#include "kernels/spec/includes.h"

namespace shortlist::worker {
namespace {

namespace cuda = kernels::cuda;

// The resolution of CUDA's events is about half a microsecond.
constexpr double kLeastMs = 5e-4;

std::shared_ptr<CUevent_st> make_event() {
  CUevent_st* event = nullptr;
  cuda::driver().event_create(&event, 0);
  return {event, [](CUevent_st* ended) { cuda::driver().event_destroy.attempt(ended); }};
}

std::string describe(const v1::PlanLaunch& launch, const cuda::DriverError& error) {
  std::vector<uint64_t> grid(launch.local_size());
  std::ranges::transform(launch.global(), launch.local(), grid.begin(), std::divides());
  std::string text = fmt::format("kernel '{}' with grid {}, block {}", launch.kernel(),
                                 fmt::join(grid, "x"), fmt::join(launch.local(), "x"));
  if (!launch.cluster().empty()) {
    text += fmt::format(", cluster {}", fmt::join(launch.cluster(), "x"));
  }
  return fmt::format(
      "{} and {} bytes of dynamic shared memory: {}{}", text, launch.shared_bytes(), error.what(),
      error.status() == cuda::kInvalidValue
          ? ". One of those is over the device's limit, or the kernel's __launch_bounds__"
          : "");
}

class CudaLaunches : public Launches {
 public:
  CudaLaunches(const CudaContext& context, cuda::Module module, const v1::Plan& plan,
               std::span<const Buffer> buffers)
      : context_(context), module_(std::move(module)), plan_(plan), values_(buffers.size()) {
    for (int i = 0; i < plan.arguments_size(); ++i) {
      const v1::PlanArgument& argument = plan.arguments(i);
      values_[i] = argument.value();
      if (!buffers[i]) continue;
      const cuda::Address address = address_of(buffers[i]);
      values_[i].assign(reinterpret_cast<const char*>(&address), sizeof address);
      if (argument.symbol().empty()) continue;
      if (const auto variable = module_.variable(argument)) {
        uploads_.push_back({*variable, address, argument.size_bytes()});
      } else {
        check_is_not_missed(i);
      }
    }
    for (const v1::PlanLaunch& launch : plan.launches()) {
      blaming(launch, [&] { kernels_.emplace_back(module_, plan, launch); });
      std::vector<void*>& pointers = arguments_.emplace_back();
      for (const uint32_t index : launch.arguments()) pointers.push_back(values_[index].data());
    }
  }

  void enqueue() const override {
    from_cuda([&] { upload_variables(); });
    enqueue_kernels();
  }

  Timer enqueue_timed() const override {
    return from_cuda([&]() -> Timer {
      const cuda::Driver& driver = cuda::driver();
      CUstream_st* stream = context_.stream();
      upload_variables();
      const auto start = make_event();
      const auto end = make_event();
      context_.hold_stream(kernels_.size() + 2);
      driver.event_record(start.get(), stream);
      enqueue_kernels();
      driver.event_record(end.get(), stream);
      return [start, end] {
        float time_ms = 0;
        from_cuda([&] { cuda::driver().event_elapsed_time(&time_ms, start.get(), end.get()); });
        return std::max<double>(time_ms, kLeastMs);
      };
    });
  }

 private:
  struct Upload {
    cuda::Address to;
    cuda::Address from;
    size_t size_bytes;
  };

  // A kernel that reads a variable under another name than the spec's would quietly read zeros.
  void check_is_not_missed(int index) const {
    const v1::PlanArgument& argument = plan_.arguments(index);
    const auto takes_it = [&](const v1::PlanLaunch& launch) {
      return std::ranges::count(launch.arguments(), static_cast<uint32_t>(index)) > 0;
    };
    if (std::ranges::any_of(plan_.launches(), takes_it) ||
        !kernels::mentions(kernels::without_comments(plan_.program().source()),
                           argument.symbol())) {
      return;
    }
    throw LaunchError(fmt::format(
        "the program has no variable '{}' for the argument '{}', and no launch takes that. Give "
        "the variable's full name, with its namespace, which may not be an unnamed one",
        argument.symbol(), argument.name()));
  }

  void upload_variables() const {
    for (const Upload& upload : uploads_) {
      cuda::driver().copy(upload.to, upload.from, upload.size_bytes, context_.stream());
    }
  }

  void enqueue_kernels() const {
    for (int i = 0; i < plan_.launches_size(); ++i) {
      blaming(plan_.launches(i),
              [&] { kernels_[i].enqueue(context_.stream(), arguments_[i].data()); });
    }
  }

  template <typename Work>
  void blaming(const v1::PlanLaunch& launch, const Work& work) const {
    try {
      work();
    } catch (const cuda::DriverError& error) {
      // This throws if the fault is the context's and not this launch's.
      context_.finish();
      throw LaunchError(describe(launch, error));
    }
  }

  const CudaContext& context_;
  cuda::Module module_;
  const v1::Plan& plan_;
  // The bytes of each of the plan's arguments, and for each launch, pointers to those that it
  // takes. The driver only reads them.
  std::vector<std::string> values_;
  mutable std::vector<std::vector<void*>> arguments_;
  std::vector<Upload> uploads_;
  std::vector<cuda::KernelLaunch> kernels_;
};

}  // namespace

std::unique_ptr<const Launches> CudaProgram::bind(const v1::Plan& plan,
                                                  std::span<const Buffer> buffers) const {
  try {
    return from_cuda(
        [&] { return std::make_unique<const CudaLaunches>(context_, module_, plan, buffers); });
  } catch (const cuda::SignatureError& error) {
    throw LaunchError(error.what());
  }
}

}  // namespace shortlist::worker
