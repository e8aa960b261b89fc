#include "client/cuda/launcher.h"

#include <algorithm>
#include <bit>
#include <deque>

namespace shortlist::client::cuda {
namespace {

using kernels::cuda::driver;

// CU_EVENT_DISABLE_TIMING, which makes an event cheaper.
constexpr unsigned kUntimed = 2;

class Scratch {
 public:
  explicit Scratch(size_t bytes) { driver().allocate(&address_, bytes); }
  ~Scratch() { driver().free.attempt(address_); }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  Address& address() { return address_; }

 private:
  Address address_ = 0;
};

bool is_passed(const v1::Plan& plan, int argument) {
  return std::ranges::any_of(plan.launches(), [argument](const v1::PlanLaunch& launch) {
    return std::ranges::count(launch.arguments(), static_cast<uint32_t>(argument)) > 0;
  });
}

}  // namespace

// A plan's kernels, with the scratch buffers and symbols that they work on.
class Launcher::Workspace {
 public:
  // `values` has a pointer to each argument's value, or null for a scratch buffer.
  Workspace(SharedModule module, const v1::Plan& plan, std::vector<void*> values)
      : module_(std::move(module)) {
    for (int i = 0; i < plan.arguments_size(); ++i) {
      const v1::PlanArgument& argument = plan.arguments(i);
      if (values[i] == nullptr && is_passed(plan, i)) {
        values[i] = &scratch_.emplace_back(argument.size_bytes()).address();
      }
      if (argument.symbol().empty()) continue;
      if (const std::optional<Address> variable = module_->variable(argument)) {
        symbols_.push_back({*variable, static_cast<Address*>(values[i]), argument.size_bytes()});
      }
    }
    for (const v1::PlanLaunch& launch : plan.launches()) {
      Step& step = steps_.emplace_back(Step{{*module_, plan, launch}});
      for (const uint32_t index : launch.arguments()) step.values.push_back(values.at(index));
    }
  }

  bool holds_data() const { return !scratch_.empty() || !symbols_.empty(); }

  void enqueue(CUstream_st* stream) {
    for (const Symbol& symbol : symbols_) {
      driver().copy(symbol.variable, *symbol.source, symbol.bytes, stream);
    }
    for (Step& step : steps_) step.kernel.enqueue(stream, step.values.data());
  }

  // After the last work that was enqueued so, whatever its stream.
  void enqueue_in_turn(CUstream_st* stream) {
    if (last_use_) {
      driver().stream_wait_event(stream, last_use_.get(), 0);
    } else {
      CUevent_st* event = nullptr;
      driver().event_create(&event, kUntimed);
      last_use_.reset(event, [](CUevent_st* ended) { driver().event_destroy.attempt(ended); });
    }
    enqueue(stream);
    driver().event_record(last_use_.get(), stream);
  }

 private:
  struct Symbol {
    Address variable;
    const Address* source;
    size_t bytes;
  };
  struct Step {
    kernels::cuda::KernelLaunch kernel;
    std::vector<void*> values;
  };

  SharedModule module_;
  std::deque<Scratch> scratch_;
  std::vector<Symbol> symbols_;
  std::vector<Step> steps_;
  std::shared_ptr<CUevent_st> last_use_;
};

Launcher::Launcher(std::shared_ptr<const AppContext> context, Built choice)
    : client::Launcher(std::move(choice)),
      context_(std::move(context)),
      program_(static_cast<const Program&>(*built().program)) {
  for (const int index : memories()) {
    const v1::PlanArgument& argument = plan().arguments(index);
    const size_t known = argument.alignment_bytes();
    const size_t needed = known != 0 ? known : program_.alignment_bound();
    // What is only copied to a symbol may start anywhere.
    buffers_.push_back({&argument, is_passed(plan(), index) ? std::bit_ceil(needed) : 1});
  }
  first_ = make_workspace();
}

std::shared_ptr<Launcher::Workspace> Launcher::make_workspace() {
  std::vector<void*> values(plan().arguments_size());
  for (int i = 0; i < plan().arguments_size(); ++i) {
    if (plan().arguments(i).kind() == v1::Argument::SCALAR) values[i] = value(i).data();
  }
  for (size_t i = 0; i < buffers_.size(); ++i) values[memories()[i]] = &buffers_[i].address;
  return context_->make<Workspace>(program_.module_for(plan()), plan(), std::move(values));
}

void Launcher::enqueue(CUstream_st* stream) {
  if (!first_->holds_data()) return first_->enqueue(stream);
  const auto handle = reinterpret_cast<uintptr_t>(stream);
  CUstream_st* const name = handle == kLegacyStream ? nullptr : stream;
  // A graph must not wait for work outside it, and a capture is no time to allocate.
  if (name == first_stream_ || is_capturing(stream)) return first_->enqueue(stream);
  // This one handle stands for a stream of each thread's.
  if (!first_stream_ && handle != kPerThreadStream) {
    first_stream_ = name;
    return first_->enqueue(stream);
  }
  if (!second_) second_ = make_workspace();
  second_->enqueue_in_turn(stream);
}

void Launcher::launch(std::span<const DevicePointer> given, CUstream_st* stream) {
  check_given(given);
  bool are_aligned = true;
  for (size_t i = 0; i < given.size(); ++i) {
    buffers_[i].address = given[i].address();
    are_aligned &= buffers_[i].is_aligned();
  }
  const Current current(driver_, context_->handle());
  if (are_aligned) return enqueue(stream);
  AlignedCopies copies(stream);
  copies.replace(buffers_);
  enqueue(stream);
  copies.write_back();
}

}  // namespace shortlist::client::cuda
