#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "client/transport/endpoint.h"
#include "shortlist/v1/calls.pb.h"

namespace shortlist::client {

// A blob's bytes: a file, or memory that someone else owns.
using BlobSource = std::variant<std::filesystem::path, std::string_view>;
// By the name that a spec's fills use.
using Blobs = std::map<std::string, BlobSource>;

// Hands out a blob in pieces that each fit a message, until `write` returns false.
void for_each_chunk(const BlobSource& source, const std::function<bool(std::string_view)>& write);

class Channel;

// The daemon's calls, as service.proto describes them. Each blocks, and throws Error if the call
// fails. An exception from a callback cancels the call. It is safe to share among threads.
class Connection {
 public:
  template <typename Message>
  using Sink = std::function<void(const Message&)>;

  // Connects at the first call, and again after a break.
  explicit Connection(const Endpoint& endpoint);
  // Takes over a connected, non-blocking socket. `peer` names the other end in messages.
  Connection(int socket, const std::string& peer);

  // The same connection, on which every call has these bounds.
  Connection bounded(Bounds bounds) const;

  v1::ListDevicesResponse list_devices(bool skip_probe) const;
  v1::GetStatusResponse get_status(bool check_store = false) const;
  v1::PredictResponse predict(const v1::PredictRequest& request) const;
  v1::Explanation explain(const v1::ExplainRequest& request) const;
  v1::GetChoiceResponse get_choice(const v1::GetChoiceRequest& request) const;

  // `sink` gets every event before the last, whose contents are returned.
  v1::Choice tune(const v1::TuneRequest& request, const Sink<v1::TuneResponse>& sink) const;
  uint64_t collect(const v1::CollectRequest& request, const Sink<v1::CollectResponse>& sink) const;
  v1::Choice pin(const v1::PinRequest& request, const Sink<v1::PinResponse>& sink) const;
  v1::PadAdvice pad(const v1::PadRequest& request, const Sink<v1::PadResponse>& sink) const;
  // `sink` gets every event.
  void measure(const v1::MeasureRequest& request, const Sink<v1::MeasureResponse>& sink) const;
  // `measure` answers each config with a time or a failure.
  v1::SuggestResponse::Best suggest(
      const v1::SuggestRequest::Start& start,
      const std::function<v1::SuggestRequest(const v1::Prediction&)>& measure) const;

  // Uploads those that the daemon lacks, a chunk at a time.
  void send_blobs(const Blobs& blobs) const;

  // `produce` hands over parts that each fit a message. Returns how many trials were new.
  uint64_t import_timings(const std::function<void(const Sink<v1::Timings>&)>& produce) const;
  // One entry for each group. An empty `kernel` means all.
  std::vector<v1::Timings> export_timings(const std::string& kernel) const;
  std::vector<v1::Choice> list_choices(const std::string& kernel) const;
  std::vector<v1::ListChoicesResponse> list_choices_with_groups(const std::string& kernel) const;
  // These two return how many went.
  uint64_t forget_choices(const v1::ForgetChoicesRequest& request) const;
  uint64_t prune_trials(const v1::PruneTrialsRequest& request) const;
  void back_up(const Sink<std::string>& write) const;

  v1::ModelInfo train() const;
  v1::ListModelsResponse list_models() const;
  v1::ModelInfo activate_model(const v1::ActivateModelRequest& request) const;
  v1::Evaluation evaluate(const v1::EvaluateRequest& request) const;

 private:
  friend class NamedCall;

  std::shared_ptr<const Channel> channel_;
};

}  // namespace shortlist::client
