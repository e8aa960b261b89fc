#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>

#include "server/base/metrics.h"
#include "server/devices/device_registry.h"
#include "server/jobs/challenges.h"
#include "server/jobs/named_configs.h"
#include "server/jobs/single_flight.h"
#include "server/jobs/suggest.h"
#include "server/storage/blob_cache.h"
#include "server/storage/choice_cache.h"
#include "server/storage/model_registry.h"
#include "shortlist/v1/calls.pb.h"

namespace shortlist::server {

// What the daemon does, apart from how it is asked. Calls may come from any thread. They throw
// BadInput for a wrong request, Unfinished, StoreError, or std::runtime_error if the job fails.
class Engine {
 public:
  struct Options {
    // Holds the shipped model and timings.
    std::filesystem::path share;
    Device::Options devices;
    // Where a request sets none.
    Limits limits;
  };

  Engine(std::unique_ptr<datasets::Store> store, Options options);

  v1::ListDevicesResponse list_devices(const v1::ListDevicesRequest& request,
                                       const RequestContext& caller);
  v1::GetStatusResponse status(const v1::GetStatusRequest& request);
  v1::PredictResponse predict(const v1::PredictRequest& request, const RequestContext& caller);
  v1::Explanation explain(const v1::ExplainRequest& request, const RequestContext& caller);
  // The answer is good only for sending.
  v1::GetChoiceResponse get_choice(const v1::GetChoiceRequest& request);
  using OnTrial = std::function<void(const v1::FinishedTrial&)>;
  v1::Choice tune(const v1::TuneRequest& request, const RequestContext& caller,
                  const OnTrial& on_trial);
  uint64_t collect(const v1::CollectRequest& request, const RequestContext& caller);
  Measured measure(const v1::MeasureRequest& request, const RequestContext& caller);
  v1::Choice pin(const v1::PinRequest& request, const RequestContext& caller);
  v1::PadAdvice pad(const v1::PadRequest& request, const RequestContext& caller);

  v1::SuggestResponse::Best suggest(const v1::SuggestRequest::Start& start,
                                    const RequestContext& caller, const Ask& ask);

  // With these, training keeps out of the way of measurements, and ends with its caller.
  model::TrainingOptions training_options(const RequestContext& caller);

  datasets::Store& store() { return *store_; }
  BlobCache& blobs() { return blobs_; }
  ChoiceCache& choices() { return choices_; }
  DeviceRegistry& devices() { return devices_; }
  Metrics& metrics() { return metrics_; }
  const std::filesystem::path& home() const { return options_.devices.home; }
  ModelRegistry& models() { return models_; }

 private:
  template <typename Job>
  auto on_current_devices(const RequestContext& caller, const Job& job);
  v1::Choice choose(const v1::TuneRequest& request, const RequestContext& caller,
                    const OnTrial& on_trial);
  v1::Choice lead(const v1::TuneRequest& request, const kernels::Task& task, Device& device,
                  TrialHistory& history, const RequestContext& caller, const OnTrial& on_trial);
  // Waits until no other node is making this choice.
  std::shared_ptr<void> claim_choice(const kernels::Task& task, const v1::Search& search,
                                     const RequestContext& caller);
  // Callers who ask at once share the first one's search.
  v1::SuggestResponse::Best choose_with_caller(const v1::SuggestRequest::Start& start,
                                               const RequestContext& caller, const Ask& ask);
  // Holds the final round again for each choice that has been challenged.
  void settle(const Challenges& challenges, const v1::Target& target, const v1::Limits& limits,
              const RequestContext& caller);
  v1::PadAdvice::Routine pad_one(const v1::PadRequest& request, const v1::Target& target,
                                 const RequestContext& caller);
  std::shared_ptr<Device> own_device(const v1::Target& target);
  kernels::Task task_on_any_device(const v1::Target& target, const RequestContext& caller);
  model::Model current_model(const RequestContext& caller);

  Options options_;
  std::unique_ptr<datasets::Store> store_;
  BlobCache blobs_;
  ChoiceCache choices_;
  ModelRegistry models_;
  DeviceRegistry devices_;
  SingleFlight single_flight_;
  Metrics metrics_;
  // Each holds a whole space in memory.
  Quota rankings_{4, "rankings"};
  Quota searches_{64, "callers are timing configs of their own"};
};

}  // namespace shortlist::server
