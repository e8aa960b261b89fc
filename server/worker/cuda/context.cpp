#include "server/worker/cuda/context.h"

#include <fmt/core.h>

#include <algorithm>

#include "kernels/base/error.h"
#include "kernels/cuda/query.h"
#include "server/worker/build_log.h"
#include "server/worker/cuda/launches.h"

namespace shortlist::worker {
namespace {

namespace cuda = kernels::cuda;

// CU_STREAM_NON_BLOCKING.
constexpr unsigned kNonBlocking = 1;
// What cuMemAlloc gives an app.
constexpr size_t kAlignmentBytes = 256;
// The host takes 2 to 4 us to enqueue a command.
constexpr uint64_t kHoldUsPerCommand = 8;
// A plan of more launches has given the host a long lead by the time that this has passed.
constexpr uint64_t kLongestHoldUs = 2000;

}  // namespace

void rethrow_from_cuda() {
  try {
    throw;
  } catch (const cuda::DriverError& error) {
    throw DeviceError(error.what());
  } catch (const cuda::CompileError& error) {
    throw BuildError(tidy_log(error.what()));
  }
}

CudaContext::CudaContext(int device) : profile_(cuda::query_device(device)), compiler_(profile_) {
  CUctx_st* context = nullptr;
  driver_.primary_context_retain(&context, device);
  driver_.context_set_current(context);
  driver_.stream_create(&stream_, kNonBlocking);
}

Buffer CudaContext::allocate(size_t size_bytes) const {
  cuda::Address address = 0;
  from_cuda([&] { driver_.allocate(&address, size_bytes); });
  return std::shared_ptr<const cuda::Address>(
      new cuda::Address(address), [this](const cuda::Address* ended) {
        driver_.stream_synchronize.attempt(stream_);
        driver_.free.attempt(*std::unique_ptr<const cuda::Address>(ended));
      });
}

Buffer CudaContext::allocate_image(const v1::PlanArgument& layout) const {
  throw kernels::BadInput(fmt::format("'{}' is an image, which only OpenCL has", layout.name()));
}

Buffer CudaContext::part(const Buffer& whole, size_t offset, size_t /*size_bytes*/) const {
  const auto held =
      std::make_shared<std::pair<cuda::Address, Buffer>>(address_of(whole) + offset, whole);
  return {held, &held->first};
}

size_t CudaContext::alignment_bytes() const { return kAlignmentBytes; }

std::shared_ptr<std::byte> CudaContext::allocate_host(size_t size_bytes) const {
  void* memory = nullptr;
  from_cuda([&] { driver_.allocate_host(&memory, size_bytes); });
  return {static_cast<std::byte*>(memory),
          [this](std::byte* ended) { driver_.free_host.attempt(ended); }};
}

void CudaContext::fill(const Buffer& buffer, std::span<const std::byte> pattern, size_t offset,
                       size_t size_bytes) const {
  const cuda::Address start = address_of(buffer) + offset;
  from_cuda([&] {
    if (std::ranges::count(pattern, pattern[0]) == std::ssize(pattern)) {
      driver_.fill_bytes(start, static_cast<uint8_t>(pattern[0]), size_bytes, stream_);
      return;
    }
    // The driver has no fill of eight bytes, so what has been written is doubled.
    driver_.copy_to_device(start, pattern.data(), pattern.size(), stream_);
    for (size_t done = pattern.size(); done < size_bytes; done *= 2) {
      driver_.copy(start + done, start, std::min(done, size_bytes - done), stream_);
    }
  });
}

void CudaContext::copy(const Buffer& from, const Buffer& to, size_t size_bytes) const {
  from_cuda([&] { driver_.copy(address_of(to), address_of(from), size_bytes, stream_); });
}

void CudaContext::write(const Buffer& buffer, size_t offset,
                        std::span<const std::byte> bytes) const {
  from_cuda([&] {
    driver_.copy_to_device(address_of(buffer) + offset, bytes.data(), bytes.size(), stream_);
  });
  finish();
}

void CudaContext::read(const Buffer& buffer, size_t offset, std::span<std::byte> into) const {
  from_cuda([&] {
    driver_.copy_to_host(into.data(), address_of(buffer) + offset, into.size(), stream_);
  });
  finish();
}

void CudaContext::finish() const {
  from_cuda([&] { driver_.stream_synchronize(stream_); });
}

cuda::Module CudaContext::load_module(v1::Program program) const {
  if (program.binary().empty()) from_cuda([&] { compiler_.compile(program); });
  try {
    return cuda::Module(program);
  } catch (const cuda::DriverError& error) {
    // This throws if the fault is the context's and not the program's.
    finish();
    if (error.status() == cuda::kOutOfMemory) throw DeviceError(error.what());
    throw BuildError(fmt::format("the driver does not load it: {}", error.what()));
  }
}

std::shared_ptr<const LoadedProgram> CudaContext::load(const v1::Program& program) const {
  return std::make_shared<CudaProgram>(*this, load_module(program));
}

void CudaContext::hold_stream(size_t commands) const {
  if (!delay_) {
    v1::Program program;
    program.set_source(own_source("cuda/delay.cu"));
    delay_ = load_module(program);
  }
  uint64_t cycles = std::min(kHoldUsPerCommand * commands, kLongestHoldUs) * profile_.clock_mhz();
  std::array<void*, 1> arguments{&cycles};
  driver_.launch(delay_->function("delay"), 1, 1, 1, 1, 1, 1, 0, stream_, arguments.data(),
                 nullptr);
}

}  // namespace shortlist::worker
