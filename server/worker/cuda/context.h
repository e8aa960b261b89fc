#pragma once

#include <optional>
#include <string>

#include "kernels/cuda/compiler.h"
#include "kernels/cuda/module.h"
#include "server/worker/backend.h"

namespace shortlist::worker {

// Runs `work`, and throws the driver's errors as DeviceError and the compiler's as BuildError.
[[noreturn]] void rethrow_from_cuda();
template <typename Work>
auto from_cuda(const Work& work) {
  try {
    return work();
  } catch (const std::runtime_error&) {
    rethrow_from_cuda();
  }
}

// What a Buffer holds.
inline kernels::cuda::Address address_of(const Buffer& buffer) {
  return *static_cast<const kernels::cuda::Address*>(buffer.get());
}

// The device's primary context, which stays current on the thread that made this.
class CudaContext : public Context {
 public:
  // `device` is a CUdevice.
  explicit CudaContext(int device);

  const v1::Device& device() const override { return profile_; }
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

  CUstream_st* stream() const { return stream_; }
  // Enqueues a kernel that keeps the stream busy while the host enqueues this many more commands.
  // Those then run back to back, so that the host's pace is no part of their time.
  void hold_stream(size_t commands) const;

 private:
  std::string own_file(const std::string& name) const override { return "cuda/" + name + ".cu"; }
  kernels::cuda::Module load_module(v1::Program program) const;

  const kernels::cuda::Driver& driver_ = kernels::cuda::driver();
  v1::Device profile_;
  kernels::cuda::Compiler compiler_;
  CUstream_st* stream_ = nullptr;
  mutable std::optional<kernels::cuda::Module> delay_;
};

}  // namespace shortlist::worker
