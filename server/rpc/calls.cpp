#include "server/rpc/calls.h"

#include <absl/status/status.h>

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <system_error>

#include "datasets/store/store.h"
#include "kernels/base/error.h"
#include "kernels/base/home.h"
#include "server/base/log.h"

namespace shortlist::server {
namespace {

using namespace std::chrono_literals;
using grpc::Status;

// A client drops a status that is over 8 KB with its escapes, which can triple a byte.
constexpr size_t kMaxStatusBytes = 2400;
// For late calls to send what they have.
constexpr auto kDrainGrace = 2s;
constexpr const char* kStopping = "the daemon is stopping: ask again once it is back";

Status failure(grpc::StatusCode code, const std::exception& error) {
  const std::string message = std::string(error.what()).substr(0, kMaxStatusBytes);
  return {code, boost::locale::conv::utf_to_utf<char>(message)};
}

grpc::StatusCode code_for(datasets::StoreError::Cause cause) {
  using enum datasets::StoreError::Cause;
  if (cause == kFull) return grpc::RESOURCE_EXHAUSTED;
  if (cause == kFailed) return grpc::FAILED_PRECONDITION;
  return cause == kDamaged ? grpc::DATA_LOSS : grpc::UNAVAILABLE;
}

// The call's, less the time that it takes to answer.
Clock::time_point working_deadline(const grpc::ServerContext& context) {
  const auto now = std::chrono::system_clock::now();
  if (context.deadline() > now + 24h * 365) return Clock::time_point::max();
  const Clock::duration left = context.deadline() - now;
  return Clock::now() + left - std::clamp<Clock::duration>(left / 5, 60ms, 500ms);
}

}  // namespace

RequestContext Calls::make_caller(grpc::ServerContext* context) const {
  const auto name = context->client_metadata().find(kernels::kClientHeader);
  return {
      .is_gone = [context] { return context->IsCancelled(); },
      .deadline = [this, own = working_deadline(*context)] { return std::min(own, end_.load()); },
      .client = name == context->client_metadata().end()
                    ? context->peer()
                    : std::string(name->second.data(), name->second.size())};
}

Status Calls::run(grpc::ServerContext* context,
                  const std::function<void(const RequestContext&)>& body) {
  if (is_draining()) return {grpc::UNAVAILABLE, kStopping};
  try {
    body(make_caller(context));
    return Status::OK;
  } catch (const kernels::BadInput& error) {
    return failure(grpc::INVALID_ARGUMENT, error);
  } catch (const Cancelled& error) {
    return failure(grpc::CANCELLED, error);
  } catch (const Late& error) {
    return is_draining() ? Status(grpc::UNAVAILABLE, kStopping)
                         : failure(grpc::DEADLINE_EXCEEDED, error);
  } catch (const Busy& error) {
    return failure(grpc::RESOURCE_EXHAUSTED, error);
  } catch (const datasets::StoreError& error) {
    return failure(code_for(error.cause), error);
  } catch (const std::system_error& error) {
    const bool is_full = error.code().value() == ENOSPC || error.code().value() == EDQUOT;
    return failure(is_full ? grpc::RESOURCE_EXHAUSTED : grpc::FAILED_PRECONDITION, error);
  } catch (const std::runtime_error& error) {
    return failure(grpc::FAILED_PRECONDITION, error);
  } catch (const std::exception& error) {
    return failure(grpc::INTERNAL, error);
  }
}

Status Calls::answer(const char* method, grpc::ServerContext* context,
                     const std::function<void(const RequestContext&)>& body) {
  ++in_flight_;
  Status status = run(context, body);
  --in_flight_;
  const std::string code =
      absl::StatusCodeToString(static_cast<absl::StatusCode>(status.error_code()));
  metrics_.count_request(method, code);
  if (!status.ok()) {
    log_info("a call failed",
             {{"method", method}, {"code", code}, {"error", status.error_message()}});
  }
  return status;
}

void Calls::drain(Seconds patience) {
  end_ = Clock::now() + std::chrono::duration_cast<Clock::duration>(patience);
}

bool Calls::is_drained() const {
  return is_draining() && (in_flight_ == 0 || Clock::now() - kDrainGrace > end_.load());
}

}  // namespace shortlist::server
