#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>

#include "server/blobs.h"
#include "server/choices.h"
#include "server/devices.h"
#include "server/models.h"
#include "shortlist/v1/calls.pb.h"

namespace shortlist::server {

// What the daemon does, apart from how it is asked. Calls may come from any thread. They throw
// BadInput for a wrong request, Cancelled, or std::runtime_error if the job fails.
class Engine {
 public:
  struct Options {
    std::filesystem::path home;
    std::filesystem::path store_file;
    // Holds the shipped model and timings.
    std::filesystem::path share;
    // 0 leaves it to default_builders.
    size_t builders = 0;
  };

  explicit Engine(const Options& options);

  v1::ListDevicesResponse list_devices(const v1::ListDevicesRequest& request, const Caller& caller);
  v1::GetStatusResponse status();
  v1::PredictResponse predict(const v1::PredictRequest& request, const Caller& caller);
  v1::Explanation explain(const v1::ExplainRequest& request, const Caller& caller);
  // The answer is good only for sending.
  v1::GetChoiceResponse get_choice(const v1::GetChoiceRequest& request);
  v1::Choice tune(const v1::TuneRequest& request, const Caller& caller,
                  const std::function<void(const v1::FinishedTrial&)>& on_trial);
  uint64_t collect(const v1::CollectRequest& request, const Caller& caller);
  v1::PadAdvice pad(const v1::PadRequest& request, const Caller& caller);

  // Gives the caller a config and returns their answer, or nothing if they have stopped.
  using Ask = std::function<std::optional<v1::SuggestRequest>(const v1::Prediction&)>;
  v1::SuggestResponse::Best suggest(const v1::SuggestRequest::Start& start, const Caller& caller,
                                    const Ask& ask);

  // With these, training keeps out of the way of measurements, and ends with its caller.
  model::TrainingOptions training_options(const Caller& caller);

  datasets::Store& store() { return *store_; }
  Blobs& blobs() { return blobs_; }
  Devices& devices() { return devices_; }
  Models& models() { return models_; }

 private:
  Device& own_device(const v1::Target& target);
  kernels::Task task_on_any_device(const v1::Target& target, const Caller& caller);
  model::Model current_model(const Caller& caller);

  std::filesystem::path home_;
  std::unique_ptr<datasets::Store> store_;
  Blobs blobs_;
  Choices choices_;
  Models models_;
  Devices devices_;
};

}  // namespace shortlist::server
