#include "client/transport/connection.h"

#include <fmt/core.h>

#include <fstream>
#include <optional>

#include "client/transport/channel.h"
#include "client/transport/embedded_daemon.h"
#include "shortlist/error.h"

namespace shortlist::client {
namespace {

using Stub = v1::Tuner::Stub;

// The size of one message of a long stream.
constexpr size_t kChunkBytes = 1 << 20;

template <typename Result>
Result last_message(std::optional<Result> result) {
  if (!result) throw Error(Error::Code::kFailed, "the daemon ended the call without an answer");
  return *std::move(result);
}

template <typename Method, typename Request, typename Response>
v1::Choice read_choice(const Channel& channel, Method method, const Request& request,
                       const Connection::Sink<Response>& sink) {
  std::optional<v1::Choice> choice;
  channel.read_all(method, request, [&](Response& response) {
    if (response.has_choice()) {
      choice = std::move(*response.mutable_choice());
    } else {
      sink(response);
    }
  });
  return last_message(std::move(choice));
}

// Version 0.1 skips the fields that it does not know, and would give warm times as the answer.
void require_conditions(const Connection& daemon, const v1::Target& target,
                        v1::Objective objective = v1::TIME) {
  if (target.cache() == v1::WARM && objective == v1::TIME) return;
  if (!daemon.get_status().version().starts_with("0.1.")) return;
  throw Error(Error::Code::kFailed,
              "the daemon is version 0.1, which measures neither a cold cache nor energy; upgrade "
              "shortlistd and restart it");
}

}  // namespace

void for_each_chunk(const BlobSource& source, const std::function<bool(std::string_view)>& write) {
  if (const auto* bytes = std::get_if<std::string_view>(&source)) {
    size_t sent = 0;
    while (sent < bytes->size() && write(bytes->substr(sent, kChunkBytes))) sent += kChunkBytes;
    return;
  }
  const auto& path = std::get<std::filesystem::path>(source);
  std::ifstream file(path, std::ios::binary);
  std::string chunk(kChunkBytes, '\0');
  while (file.read(chunk.data(), kChunkBytes).gcount() > 0) {
    if (!write(std::string_view(chunk).substr(0, file.gcount()))) return;
  }
  if (!file.eof()) throw Error(Error::Code::kBadInput, "cannot read " + path.string());
}

Connection::Connection(const Endpoint& endpoint) : channel_(open_channel(endpoint)) {}

Connection::Connection(int socket, const std::string& peer)
    : channel_(std::make_shared<Channel>(socket, peer)) {}

Connection Connection::bounded(Bounds bounds) const {
  Connection copy = *this;
  copy.channel_ = std::make_shared<Channel>(*channel_, std::move(bounds));
  return copy;
}

v1::ListDevicesResponse Connection::list_devices(bool skip_probe) const {
  v1::ListDevicesRequest request;
  request.set_skip_probe(skip_probe);
  return channel_->call(&Stub::ListDevices, request);
}

v1::GetStatusResponse Connection::get_status(bool check_store) const {
  v1::GetStatusRequest request;
  request.set_check_store(check_store);
  return channel_->call(&Stub::GetStatus, request);
}

v1::PredictResponse Connection::predict(const v1::PredictRequest& request) const {
  return channel_->call(&Stub::Predict, request);
}

v1::Explanation Connection::explain(const v1::ExplainRequest& request) const {
  return channel_->call(&Stub::Explain, request).explanation();
}

v1::GetChoiceResponse Connection::get_choice(const v1::GetChoiceRequest& request) const {
  require_conditions(*this, request.target(), request.search().objective());
  return channel_->call(&Stub::GetChoice, request);
}

v1::Choice Connection::tune(const v1::TuneRequest& request,
                            const Sink<v1::TuneResponse>& sink) const {
  require_conditions(*this, request.target(), request.search().objective());
  return read_choice(*channel_, &Stub::Tune, request, sink);
}

v1::Choice Connection::pin(const v1::PinRequest& request, const Sink<v1::PinResponse>& sink) const {
  require_conditions(*this, request.target(), request.objective());
  return read_choice(*channel_, &Stub::Pin, request, sink);
}

void Connection::measure(const v1::MeasureRequest& request,
                         const Sink<v1::MeasureResponse>& sink) const {
  require_conditions(*this, request.target(), request.objective());
  channel_->read_all(&Stub::Measure, request, sink);
}

uint64_t Connection::collect(const v1::CollectRequest& request,
                             const Sink<v1::CollectResponse>& sink) const {
  require_conditions(*this, request.target());
  std::optional<uint64_t> added;
  channel_->read_all(&Stub::Collect, request, [&](const v1::CollectResponse& response) {
    if (response.has_added()) {
      added = response.added();
    } else {
      sink(response);
    }
  });
  return last_message(added);
}

v1::PadAdvice Connection::pad(const v1::PadRequest& request,
                              const Sink<v1::PadResponse>& sink) const {
  for (const v1::Target& target : request.targets()) require_conditions(*this, target);
  std::optional<v1::PadAdvice> advice;
  channel_->read_all(&Stub::Pad, request, [&](const v1::PadResponse& response) {
    if (response.has_advice()) {
      advice = response.advice();
    } else {
      sink(response);
    }
  });
  return last_message(std::move(advice));
}

v1::SuggestResponse::Best Connection::suggest(
    const v1::SuggestRequest::Start& start,
    const std::function<v1::SuggestRequest(const v1::Prediction&)>& measure) const {
  Channel::Context context(*channel_);
  const auto stream = channel_->stub().Suggest(&context);
  std::optional<v1::SuggestResponse::Best> best;
  channel_->converse(context, *stream, [&] {
    v1::SuggestRequest first;
    *first.mutable_start() = start;
    // A write fails only if the call has ended, and then so does the next read.
    stream->Write(first);
    for (v1::SuggestResponse response; stream->Read(&response);) {
      if (response.has_next()) stream->Write(measure(response.next()));
      if (response.has_best()) {
        best = response.best();
        stream->WritesDone();
      }
    }
  });
  return last_message(std::move(best));
}

void Connection::send_blobs(const Blobs& blobs) const {
  if (blobs.empty()) return;
  v1::FindBlobsRequest wanted;
  for (const auto& [name, source] : blobs) wanted.add_blobs(name);
  const v1::FindBlobsResponse found = channel_->call(&Stub::FindBlobs, wanted);
  for (const std::string& name : found.missing()) {
    const BlobSource& source = blobs.at(name);
    const auto stored = channel_->write_all(&Stub::Upload, [&](auto& writer) {
      v1::UploadRequest request;
      for_each_chunk(source, [&](std::string_view chunk) {
        request.mutable_chunk()->assign(chunk);
        return writer.Write(request);
      });
    });
    if (stored.blob() != name) {
      const auto* file = std::get_if<std::filesystem::path>(&source);
      throw Error(Error::Code::kBadInput,
                  fmt::format("{} changed after it was given: leave it alone until tuning ends",
                              file != nullptr ? file->string() : "an argument's data"));
    }
  }
}

uint64_t Connection::import_timings(
    const std::function<void(const Sink<v1::Timings>&)>& produce) const {
  const auto send = [&](auto& writer) {
    v1::ImportRequest request;
    // Once the daemon has ended the call, its status says why.
    bool is_open = true;
    produce([&](const v1::Timings& part) {
      if (!is_open) return;
      *request.mutable_timings() = part;
      is_open = writer.Write(request);
    });
  };
  return channel_->write_all(&Stub::Import, send).added();
}

std::vector<v1::Timings> Connection::export_timings(const std::string& kernel) const {
  v1::ExportRequest request;
  request.set_kernel(kernel);
  std::vector<v1::Timings> groups;
  channel_->read_all(&Stub::Export, request, [&](const v1::ExportResponse& response) {
    if (groups.empty() || response.timings().has_group()) groups.emplace_back();
    groups.back().MergeFrom(response.timings());
  });
  return groups;
}

std::vector<v1::Choice> Connection::list_choices(const std::string& kernel) const {
  v1::ListChoicesRequest request;
  request.set_kernel(kernel);
  std::vector<v1::Choice> choices;
  channel_->read_all(&Stub::ListChoices, request, [&](const v1::ListChoicesResponse& response) {
    choices.push_back(response.choice());
  });
  return choices;
}

std::vector<v1::ListChoicesResponse> Connection::list_choices_with_groups(
    const std::string& kernel) const {
  v1::ListChoicesRequest request;
  request.set_kernel(kernel);
  request.set_with_groups(true);
  std::vector<v1::ListChoicesResponse> listed;
  channel_->read_all(&Stub::ListChoices, request,
                     [&](const v1::ListChoicesResponse& response) { listed.push_back(response); });
  return listed;
}

uint64_t Connection::forget_choices(const v1::ForgetChoicesRequest& request) const {
  return channel_->call(&Stub::ForgetChoices, request).forgotten();
}

uint64_t Connection::prune_trials(const v1::PruneTrialsRequest& request) const {
  return channel_->call(&Stub::PruneTrials, request).pruned();
}

void Connection::back_up(const Sink<std::string>& write) const {
  channel_->read_all(&Stub::BackUp, v1::BackUpRequest(),
                     [&](const v1::BackUpResponse& response) { write(response.chunk()); });
}

v1::ModelInfo Connection::train() const {
  return channel_->call(&Stub::Train, v1::TrainRequest()).model();
}

v1::ListModelsResponse Connection::list_models() const {
  return channel_->call(&Stub::ListModels, v1::ListModelsRequest());
}

v1::ModelInfo Connection::activate_model(const v1::ActivateModelRequest& request) const {
  return channel_->call(&Stub::ActivateModel, request).model();
}

v1::Evaluation Connection::evaluate(const v1::EvaluateRequest& request) const {
  return channel_->call(&Stub::Evaluate, request).evaluation();
}

}  // namespace shortlist::client
