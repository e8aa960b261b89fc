#include "server/rpc/grpc_log.h"

#include "server/base/log.h"

// Since 1.65, gRPC logs through Abseil.
#if __has_include(<grpcpp/version_info.h>)
#include <grpcpp/version_info.h>
#endif
#if GRPC_CPP_VERSION_MAJOR * 1000 + GRPC_CPP_VERSION_MINOR >= 1065
#define SHORTLIST_GRPC_LOGS_THROUGH_ABSEIL
#include <absl/log/globals.h>
#include <absl/log/initialize.h>
#include <absl/log/log_sink_registry.h>
#else
#include <grpc/support/log.h>
#endif

namespace shortlist::server {
namespace {

void report(std::string_view message) {
  log_warning("gRPC reports", {{"message", std::string(message)}});
}

#ifdef SHORTLIST_GRPC_LOGS_THROUGH_ABSEIL
class Sink : public absl::LogSink {
 public:
  Sink() {
    absl::InitializeLog();
    absl::SetStderrThreshold(absl::LogSeverityAtLeast::kInfinity);
    absl::AddLogSink(this);
  }

  void Send(const absl::LogEntry& entry) override {
    if (entry.log_severity() >= absl::LogSeverity::kError) report(entry.text_message());
  }
};
#endif

}  // namespace

void capture_grpc_log() {
#ifdef SHORTLIST_GRPC_LOGS_THROUGH_ABSEIL
  // Never destroyed, since gRPC's threads outlive main.
  [[maybe_unused]] static const Sink* const sink = new Sink;
#else
  gpr_set_log_function([](gpr_log_func_args* entry) { report(entry->message); });
#endif
}

}  // namespace shortlist::server
