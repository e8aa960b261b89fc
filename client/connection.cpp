#include "client/connection.h"

#include <fmt/core.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/create_channel_posix.h>

#include <cctype>
#include <cstdlib>
#include <fstream>
#include <optional>

#include "kernels/home.h"
#include "shortlist/error.h"
#include "shortlist/v1/service.grpc.pb.h"

namespace shortlist::client {
namespace {

using Stub = v1::Tuner::Stub;

// The size of one message of a long stream.
constexpr size_t kChunkBytes = 1 << 20;

grpc::ChannelArguments channel_arguments() {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kernels::kMaxMessageBytes);
  arguments.SetMaxSendMessageSize(kernels::kMaxMessageBytes);
  // Kernels and data go to the daemon that was named, and to no proxy from the environment.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // A new connection must not inherit the wait that an old one is in after a failure.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // Retries would keep a copy of what is sent.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  return arguments;
}

// False if the daemon has ended the call.
bool write_timings(grpc::ClientWriter<v1::ImportRequest>& writer, const v1::Timings& timings) {
  v1::ImportRequest request;
  *request.mutable_timings()->mutable_group() = timings.group();
  size_t bytes = 0;
  for (const v1::Trial& trial : timings.trials()) {
    if (bytes >= kChunkBytes) {
      if (!writer.Write(request)) return false;
      request.Clear();
      bytes = 0;
    }
    *request.mutable_timings()->add_trials() = trial;
    bytes += trial.ByteSizeLong();
  }
  return writer.Write(request);
}

template <typename Result>
Result last_message(std::optional<Result> result) {
  if (!result) throw Error(Error::Code::kFailed, "the daemon ended the call without an answer");
  return *std::move(result);
}

}  // namespace

// The shapes that calls come in, and what their statuses mean.
class Connection::Channel {
 public:
  Channel(const std::shared_ptr<grpc::Channel>& channel, std::string unreachable)
      : stub_(v1::Tuner::NewStub(channel)), unreachable_(std::move(unreachable)) {}

  Stub& stub() const { return *stub_; }

  template <typename Request, typename Response>
  Response call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Response*),
                const Request& request) const {
    grpc::ClientContext context;
    Response response;
    check((stub().*method)(&context, request, &response));
    return response;
  }

  // Runs `talk` on an open stream, and ends the call whether it returns or throws.
  void converse(grpc::ClientContext& context, grpc::internal::ClientStreamingInterface& stream,
                const std::function<void()>& talk) const {
    try {
      talk();
    } catch (...) {
      context.TryCancel();
      stream.Finish();
      throw;
    }
    check(stream.Finish());
  }

  template <typename Request, typename Response, typename Consume>
  void read_all(std::unique_ptr<grpc::ClientReader<Response>> (Stub::*method)(grpc::ClientContext*,
                                                                              const Request&),
                const Request& request, const Consume& consume) const {
    grpc::ClientContext context;
    const auto reader = (stub().*method)(&context, request);
    converse(context, *reader, [&] {
      for (Response response; reader->Read(&response);) consume(response);
    });
  }

  template <typename Request, typename Response, typename Produce>
  Response write_all(
      std::unique_ptr<grpc::ClientWriter<Request>> (Stub::*method)(grpc::ClientContext*, Response*),
      const Produce& produce) const {
    grpc::ClientContext context;
    Response response;
    const auto writer = (stub().*method)(&context, &response);
    converse(context, *writer, [&] {
      produce(*writer);
      writer->WritesDone();
    });
    return response;
  }

 private:
  void check(const grpc::Status& status) const {
    switch (status.error_code()) {
      case grpc::OK:
        return;
      case grpc::INVALID_ARGUMENT:
        throw Error(Error::Code::kBadInput, status.error_message());
      case grpc::UNAVAILABLE:
        throw Error(Error::Code::kUnavailable,
                    fmt::format("{} ({})", unreachable_, status.error_message()));
      case grpc::UNIMPLEMENTED:
        throw Error(Error::Code::kFailed,
                    "the server does not know this call: it is an older shortlistd, or none");
      default:
        throw Error(Error::Code::kFailed, status.error_message());
    }
  }

  std::unique_ptr<Stub> stub_;
  std::string unreachable_;
};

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

std::string named_server(const std::string& requested) {
  const char* variable = std::getenv("SHORTLIST_SERVER");
  return requested.empty() && variable != nullptr ? variable : requested;
}

std::string daemon_address(const std::string& requested) {
  std::string address = named_server(requested);
  if (!address.empty()) return address;
  // An address is a URI, and a path may hold any character.
  address = "unix:";
  const std::filesystem::path socket = kernels::socket_path(kernels::home_folder());
  for (const unsigned char letter : socket.string()) {
    const bool plain =
        letter < 0x80 &&
        (std::isalnum(letter) != 0 || std::string_view("/.-_").find(letter) != std::string::npos);
    address += plain ? std::string(1, letter) : fmt::format("%{:02X}", letter);
  }
  return address;
}

Connection::Connection(const std::string& address)
    : channel_(std::make_unique<Channel>(
          grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(),
                                    channel_arguments()),
          fmt::format("no daemon answers at {}: start shortlistd, or set SHORTLIST_SERVER to the "
                      "address of one that is running",
                      address))) {}

Connection::Connection(int socket, std::string peer)
    : channel_(std::make_unique<Channel>(
          grpc::CreateCustomInsecureChannelFromFd("shortlistd", socket, channel_arguments()),
          std::move(peer) + " has stopped")) {}

Connection::~Connection() = default;

v1::ListDevicesResponse Connection::list_devices(bool skip_probe) const {
  v1::ListDevicesRequest request;
  request.set_skip_probe(skip_probe);
  return channel_->call(&Stub::ListDevices, request);
}

v1::GetStatusResponse Connection::get_status() const {
  return channel_->call(&Stub::GetStatus, v1::GetStatusRequest());
}

v1::PredictResponse Connection::predict(const v1::PredictRequest& request) const {
  return channel_->call(&Stub::Predict, request);
}

v1::Explanation Connection::explain(const v1::ExplainRequest& request) const {
  return channel_->call(&Stub::Explain, request).explanation();
}

v1::GetChoiceResponse Connection::get_choice(const v1::GetChoiceRequest& request) const {
  return channel_->call(&Stub::GetChoice, request);
}

v1::Choice Connection::tune(const v1::TuneRequest& request,
                            const Sink<v1::TuneResponse>& sink) const {
  std::optional<v1::Choice> choice;
  channel_->read_all(&Stub::Tune, request, [&](v1::TuneResponse& response) {
    if (response.has_choice()) {
      choice = std::move(*response.mutable_choice());
    } else {
      sink(response);
    }
  });
  return last_message(std::move(choice));
}

uint64_t Connection::collect(const v1::CollectRequest& request,
                             const Sink<v1::CollectResponse>& sink) const {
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
  grpc::ClientContext context;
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

uint64_t Connection::import_timings(std::span<const v1::Timings> timings) const {
  const auto send = [&](auto& writer) {
    for (const v1::Timings& group : timings) {
      if (!write_timings(writer, group)) return;
    }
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
