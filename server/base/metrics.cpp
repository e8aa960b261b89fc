#include "server/base/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/exposer.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include "kernels/base/records.h"

namespace shortlist::server {

using prometheus::Counter;
using prometheus::Family;

struct Metrics::State : prometheus::Collectable {
  template <typename Builder>
  auto add(Builder builder, const char* name, const char* help)
      -> decltype(builder.Register(std::declval<prometheus::Registry&>())) {
    return builder.Name(std::string("shortlist_") + name).Help(help).Register(registry);
  }

  std::vector<prometheus::MetricFamily> Collect() const override {
    const Gauges gauges = read();
    queued.Set(static_cast<double>(gauges.queued));
    model_version.Set(gauges.model_version);
    return registry.Collect();
  }

  prometheus::Registry registry;
  Family<Counter>& requests =
      add(prometheus::BuildCounter(), "requests_total", "Calls that have ended.");
  Family<Counter>& lookups =
      add(prometheus::BuildCounter(), "cache_lookups_total", "Requests for a stored choice.");
  Counter& hits = lookups.Add({{"result", "hit"}});
  Counter& misses = lookups.Add({{"result", "miss"}});
  Family<Counter>& trials =
      add(prometheus::BuildCounter(), "trials_total", "Configs that have been benchmarked.");
  prometheus::Histogram& tuning_seconds =
      add(prometheus::BuildHistogram(), "tuning_seconds",
          "Tunings, without their waits for a turn.")
          .Add({}, prometheus::Histogram::BucketBoundaries{0.25, 0.5, 1, 2, 5, 10, 30, 60, 300});
  prometheus::Gauge& queued =
      add(prometheus::BuildGauge(), "queue_depth", "Requests that wait for a device.").Add({});
  prometheus::Gauge& model_version =
      add(prometheus::BuildGauge(), "model_version", "The active model. 0 is the shipped one.")
          .Add({});
  std::function<Gauges()> read;
};

Metrics::Metrics() : state_(std::make_shared<State>()) {}
Metrics::~Metrics() = default;

void Metrics::count_request(const std::string& method, const std::string& code) {
  state_->requests.Add({{"method", method}, {"code", code}}).Increment();
}

void Metrics::count_lookup(bool is_hit) { (is_hit ? state_->hits : state_->misses).Increment(); }

void Metrics::count_trial(const v1::Trial& trial) {
  state_->trials.Add({{"status", std::string(kernels::status_name(trial.status()))}}).Increment();
}

void Metrics::time_tuning(Seconds took) { state_->tuning_seconds.Observe(took.count()); }

std::shared_ptr<void> Metrics::expose(const std::string& address, std::function<Gauges()> read) {
  state_->read = std::move(read);
  try {
    auto exposer = std::make_shared<prometheus::Exposer>(address);
    exposer->RegisterCollectable(state_);
    return exposer;
  } catch (const std::runtime_error&) {
    throw std::runtime_error("cannot serve metrics on " + address +
                             ": give a free port, such as --metrics 127.0.0.1:9464");
  }
}

}  // namespace shortlist::server
