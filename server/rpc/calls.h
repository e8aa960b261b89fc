#pragma once

#include <grpcpp/server_context.h>

#include <atomic>
#include <functional>

#include "server/base/metrics.h"
#include "server/base/request_context.h"

namespace shortlist::server {

// What every call goes through on its way in and out.
class Calls {
 public:
  explicit Calls(Metrics& metrics) : metrics_(metrics) {}

  // Runs a handler's body, and turns what it throws into a status. The caller hears no progress.
  grpc::Status answer(const char* method, grpc::ServerContext* context,
                      const std::function<void(const RequestContext&)>& body);

  // From now on new calls are refused, and those in flight have this long.
  void drain(Seconds patience);
  // Whether they have all ended, or are well past their time.
  bool is_drained() const;

 private:
  bool is_draining() const { return end_.load() != Clock::time_point::max(); }
  RequestContext make_caller(grpc::ServerContext* context) const;
  grpc::Status run(grpc::ServerContext* context,
                   const std::function<void(const RequestContext&)>& body);

  Metrics& metrics_;
  std::atomic<size_t> in_flight_ = 0;
  std::atomic<Clock::time_point> end_ = Clock::time_point::max();
};

}  // namespace shortlist::server
