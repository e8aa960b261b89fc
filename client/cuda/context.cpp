#include "client/cuda/context.h"

#include <fmt/core.h>

#include "client/cuda/program.h"
#include "kernels/cuda/compiler.h"
#include "kernels/cuda/query.h"
#include "shortlist/error.h"

namespace shortlist::client::cuda {

using kernels::cuda::driver;

void rethrow_as_error() {
  try {
    throw;
  } catch (const kernels::cuda::SignatureError& error) {
    throw Error(Error::Code::kBadInput, error.what());
  } catch (const kernels::cuda::CompileError& error) {
    throw Error(Error::Code::kCuda,
                fmt::format("the app's NVRTC cannot build the chosen config:\n{}", error.what()));
  } catch (const kernels::cuda::DriverError& error) {
    throw Error(Error::Code::kCuda, error.what());
  } catch (const kernels::cuda::Unavailable& error) {
    throw Error(Error::Code::kCuda, error.what());
  }
}

const AppDriver& AppDriver::get() {
  static const AppDriver loaded;
  return loaded;
}

OutsideCapture::OutsideCapture() { driver().exchange_capture_mode.attempt(&mode_); }

OutsideCapture::~OutsideCapture() { driver().exchange_capture_mode.attempt(&mode_); }

bool is_capturing(CUstream_st* stream) {
  // The legacy stream answers with an error while a stream that it would wait for is capturing.
  int status = 0;
  return driver().stream_is_capturing.attempt(stream, &status) != 0 || status != 0;
}

AppContext::AppContext(CUstream_st* stream, std::optional<int> ordinal) {
  const OutsideCapture outside;
  if (reinterpret_cast<uintptr_t>(stream) > kPerThreadStream) {
    driver().stream_get_context(stream, &handle_);
  } else if (!ordinal) {
    driver().context_get_current(&handle_);
  }
  if (handle_ == nullptr) {
    // The runtime API makes this same context current at the thread's first call.
    driver().device_get(&device_, ordinal.value_or(0));
    driver().primary_context_retain(&handle_, device_);
    retained_.reset(handle_, [device = device_](CUctx_st* /*context*/) {
      driver().primary_context_release.attempt(device);
    });
  }
  const Current current(driver(), handle_);
  driver().context_get_device(&device_);
  number_ = number();
}

std::optional<uint64_t> AppContext::number() const {
  uint64_t found = 0;
  if (AppDriver::get().context_get_id.attempt(handle_, &found) != 0) return std::nullopt;
  return found;
}

void AppContext::if_alive(const std::function<void()>& clean_up) const noexcept {
  if (number() != number_ || driver().context_push.attempt(handle_) != 0) return;
  const OutsideCapture outside;
  clean_up();
  CUctx_st* popped = nullptr;
  driver().context_pop.attempt(&popped);
}

std::string AppContext::id() const {
  return fmt::format("cuda {} {}", static_cast<void*>(handle_), number_.value_or(0));
}

v1::Device AppContext::profile() const {
  return with_errors([this] { return kernels::cuda::query_device(device_); });
}

std::shared_ptr<const client::Program> AppContext::build(const v1::Program& program) const {
  return with_errors([&] { return std::make_shared<Program>(shared_from_this(), program); });
}

}  // namespace shortlist::client::cuda
