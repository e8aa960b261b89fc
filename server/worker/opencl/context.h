#pragma once

#include <CL/opencl.hpp>
#include <optional>
#include <string>

#include "server/worker/backend.h"
#include "server/worker/opencl/queue_holder.h"

namespace shortlist::worker {

// "clEnqueueNDRangeKernel: CL_INVALID_WORK_GROUP_SIZE (-54)".
std::string describe(const cl::Error& error);

// Runs `work`, and throws the driver's errors as BuildError or DeviceError.
[[noreturn]] void rethrow_translated(const cl::Error& error);
template <typename Work>
auto translated(const Work& work) {
  try {
    return work();
  } catch (const cl::Error& error) {
    rethrow_translated(error);
  }
}

// What a Buffer holds. One of the two is null.
struct OpenClMemory {
  cl::Buffer buffer;
  cl::Image2D image;

  static const OpenClMemory& of(const Buffer& held) {
    return *static_cast<const OpenClMemory*>(held.get());
  }
};

class OpenClContext : public Context {
 public:
  explicit OpenClContext(const cl::Device& chosen);

  const v1::Device& device() const override { return profile_; }
  bool is_timed_on_host() const override { return timers == Timers::kSilent; }
  Buffer allocate(size_t size_bytes) const override;
  Buffer allocate_image(const v1::PlanArgument& layout) const override;
  Buffer part(const Buffer& whole, size_t offset, size_t size_bytes) const override;
  size_t alignment_bytes() const override;
  std::shared_ptr<std::byte> allocate_host(size_t size_bytes) const override;
  void fill(const Buffer& buffer, std::span<const std::byte> pattern, size_t offset,
            size_t size_bytes) const override;
  void copy(const Buffer& from, const Buffer& to, size_t size_bytes) const override;
  void write(const Buffer& buffer, size_t offset, std::span<const std::byte> bytes) const override;
  void read(const Buffer& buffer, size_t offset, std::span<std::byte> into) const override;
  void finish() const override;
  std::shared_ptr<const LoadedProgram> load(const v1::Program& program) const override;

  // These throw cl::Error.
  cl::Program compile(const std::string& source, const std::string& options) const;
  cl::Program load_or_compile(const v1::Program& program) const;

  cl::Device handle;
  cl::Context context;
  cl::CommandQueue queue;
  // What the kernels' events have shown so far. On some drivers they always read 0.
  enum class Timers { kUntried, kSilent, kWorking };
  mutable Timers timers = Timers::kUntried;
  // Made when a plan of several launches is first bound.
  mutable std::optional<QueueHolder> holder;

 private:
  std::string own_file(const std::string& name) const override { return "opencl/" + name + ".cl"; }

  v1::Device profile_;
};

}  // namespace shortlist::worker
