#pragma once

#include <functional>
#include <memory>
#include <string>

#include "server/base/request_context.h"
#include "shortlist/v1/trial.pb.h"

namespace shortlist::server {

// What the daemon counts for Prometheus. Any thread may call.
class Metrics {
 public:
  Metrics();
  ~Metrics();

  void count_request(const std::string& method, const std::string& code);
  void count_lookup(bool is_hit);
  void count_trial(const v1::Trial& trial);
  void time_tuning(Seconds took);

  // What is read afresh for each scrape.
  struct Gauges {
    size_t queued = 0;
    uint32_t model_version = 0;
  };
  // Serves them over HTTP on HOST:PORT for as long as the result is held. Throws if it cannot.
  std::shared_ptr<void> expose(const std::string& address, std::function<Gauges()> read);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace shortlist::server
