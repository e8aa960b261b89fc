#include "server/service.h"

#include <fcntl.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/server_posix.h>
#include <malloc.h>

#include <boost/locale/encoding_utf.hpp>

#include "kernels/error.h"
#include "kernels/home.h"
#include "shortlist/v1/service.grpc.pb.h"

namespace shortlist::server {
namespace {

using grpc::ServerContext;
using grpc::Status;
using kernels::BadInput;

// A client drops a status that is over 8 KB with its escapes, which can triple a byte.
constexpr size_t kMaxStatusBytes = 2400;
constexpr int kTrialsPerMessage = 500;

Status failure(grpc::StatusCode code, const std::exception& error) {
  const std::string message = std::string(error.what()).substr(0, kMaxStatusBytes);
  return {code, boost::locale::conv::utf_to_utf<char>(message)};
}

// Runs a handler's body, and turns what it throws into a status.
template <typename Body>
Status answer(const Body& body) {
  try {
    body();
    return Status::OK;
  } catch (const BadInput& error) {
    return failure(grpc::INVALID_ARGUMENT, error);
  } catch (const Cancelled& error) {
    return failure(grpc::CANCELLED, error);
  } catch (const std::runtime_error& error) {
    return failure(grpc::FAILED_PRECONDITION, error);
  } catch (const std::exception& error) {
    return failure(grpc::INTERNAL, error);
  }
}

// The same for a body that needs much memory for a while, which the allocator would keep.
template <typename Body>
Status answer_and_trim(const Body& body) {
  Status status = answer(body);
  malloc_trim(0);
  return status;
}

Caller silent_caller(ServerContext* context) {
  return {.is_gone = [context] { return context->IsCancelled(); }};
}

template <typename Response>
Caller streaming_caller(ServerContext* context, grpc::ServerWriter<Response>* writer) {
  Caller caller = silent_caller(context);
  caller.progress = [context, writer](const std::string& stage, size_t done, size_t total) {
    Response response;
    response.mutable_progress()->set_stage(stage);
    response.mutable_progress()->set_done(done);
    response.mutable_progress()->set_total(total);
    if (!writer->Write(response) || context->IsCancelled()) throw Cancelled();
  };
  caller.note = [writer, said = std::set<std::string>()](const std::string& text) mutable {
    Response response;
    response.set_note(text);
    if (said.insert(text).second) writer->Write(response);
  };
  return caller;
}

class Handlers final : public v1::Tuner::Service {
 public:
  explicit Handlers(Engine& engine) : engine_(engine) {}

  Status ListDevices(ServerContext* context, const v1::ListDevicesRequest* request,
                     v1::ListDevicesResponse* response) override {
    return answer([&] { *response = engine_.list_devices(*request, silent_caller(context)); });
  }

  Status GetStatus(ServerContext*, const v1::GetStatusRequest*,
                   v1::GetStatusResponse* response) override {
    return answer([&] { *response = engine_.status(); });
  }

  Status Predict(ServerContext* context, const v1::PredictRequest* request,
                 v1::PredictResponse* response) override {
    return answer_and_trim([&] { *response = engine_.predict(*request, silent_caller(context)); });
  }

  Status Explain(ServerContext* context, const v1::ExplainRequest* request,
                 v1::ExplainResponse* response) override {
    return answer_and_trim([&] {
      *response->mutable_explanation() = engine_.explain(*request, silent_caller(context));
    });
  }

  Status Tune(ServerContext* context, const v1::TuneRequest* request,
              grpc::ServerWriter<v1::TuneResponse>* writer) override {
    return answer_and_trim([&] {
      const auto on_trial = [&](const v1::FinishedTrial& trial) {
        v1::TuneResponse response;
        *response.mutable_trial() = trial;
        writer->Write(response);
      };
      v1::TuneResponse last;
      *last.mutable_choice() = engine_.tune(*request, streaming_caller(context, writer), on_trial);
      writer->Write(last);
    });
  }

  Status GetChoice(ServerContext*, const v1::GetChoiceRequest* request,
                   v1::GetChoiceResponse* response) override {
    return answer([&] { *response = engine_.get_choice(*request); });
  }

  Status Collect(ServerContext* context, const v1::CollectRequest* request,
                 grpc::ServerWriter<v1::CollectResponse>* writer) override {
    return answer_and_trim([&] {
      v1::CollectResponse last;
      last.set_added(engine_.collect(*request, streaming_caller(context, writer)));
      writer->Write(last);
    });
  }

  Status Pad(ServerContext* context, const v1::PadRequest* request,
             grpc::ServerWriter<v1::PadResponse>* writer) override {
    return answer_and_trim([&] {
      v1::PadResponse last;
      *last.mutable_advice() = engine_.pad(*request, streaming_caller(context, writer));
      writer->Write(last);
    });
  }

  Status Suggest(
      ServerContext* context,
      grpc::ServerReaderWriter<v1::SuggestResponse, v1::SuggestRequest>* stream) override {
    return answer_and_trim([&] {
      v1::SuggestRequest first;
      if (!stream->Read(&first) || !first.has_start()) {
        throw BadInput("the first message of Suggest must be `start`");
      }
      const auto ask = [&](const v1::Prediction& next) -> std::optional<v1::SuggestRequest> {
        v1::SuggestResponse question;
        *question.mutable_next() = next;
        v1::SuggestRequest reply;
        if (!stream->Write(question) || !stream->Read(&reply)) return std::nullopt;
        return reply;
      };
      v1::SuggestResponse last;
      *last.mutable_best() = engine_.suggest(first.start(), silent_caller(context), ask);
      stream->Write(last);
    });
  }

  Status FindBlobs(ServerContext*, const v1::FindBlobsRequest* request,
                   v1::FindBlobsResponse* response) override {
    return answer([&] {
      for (const std::string& blob : request->blobs()) {
        if (!engine_.blobs().find(blob)) response->add_missing(blob);
      }
    });
  }

  Status Upload(ServerContext* context, grpc::ServerReader<v1::UploadRequest>* reader,
                v1::UploadResponse* response) override {
    return answer([&] {
      response->set_blob(engine_.blobs().add([&](std::string& chunk) {
        v1::UploadRequest request;
        const bool has_more = reader->Read(&request);
        silent_caller(context).check();
        chunk = std::move(*request.mutable_chunk());
        return has_more;
      }));
    });
  }

  Status Import(ServerContext* context, grpc::ServerReader<v1::ImportRequest>* reader,
                v1::ImportResponse* response) override {
    return answer_and_trim([&] {
      std::vector<v1::Timings> all;
      for (v1::ImportRequest request; reader->Read(&request);) {
        if (request.timings().has_group()) {
          // A Task refuses an unsound group, and completes its problem.
          *all.emplace_back().mutable_group() = kernels::Task(request.timings().group()).group();
        }
        if (all.empty()) throw BadInput("the first message of Import must have a group");
        all.back().mutable_trials()->MergeFrom(request.timings().trials());
      }
      silent_caller(context).check();
      response->set_added(engine_.store().add_timings(all));
    });
  }

  Status Export(ServerContext*, const v1::ExportRequest* request,
                grpc::ServerWriter<v1::ExportResponse>* writer) override {
    return answer_and_trim([&] {
      for (const datasets::GroupSummary& group : engine_.store().groups(std::nullopt)) {
        if (!request->kernel().empty() && group.kernel != request->kernel()) continue;
        const v1::Timings timings = engine_.store().timings(group.id);
        for (int first = 0; first < timings.trials_size(); first += kTrialsPerMessage) {
          v1::ExportResponse response;
          if (first == 0) *response.mutable_timings()->mutable_group() = timings.group();
          const int end = std::min(first + kTrialsPerMessage, timings.trials_size());
          response.mutable_timings()->mutable_trials()->Assign(timings.trials().begin() + first,
                                                               timings.trials().begin() + end);
          if (!writer->Write(response)) throw Cancelled();
        }
      }
    });
  }

  Status ListChoices(ServerContext*, const v1::ListChoicesRequest* request,
                     grpc::ServerWriter<v1::ListChoicesResponse>* writer) override {
    return answer([&] {
      for (v1::Choice& choice : engine_.store().choices()) {
        if (!request->kernel().empty() && choice.kernel() != request->kernel()) continue;
        v1::ListChoicesResponse response;
        *response.mutable_choice() = std::move(choice);
        if (!writer->Write(response)) throw Cancelled();
      }
    });
  }

  Status Train(ServerContext* context, const v1::TrainRequest*,
               v1::TrainResponse* response) override {
    return answer_and_trim([&] {
      const Caller caller = silent_caller(context);
      *response->mutable_model() = engine_.models().train(engine_.training_options(caller));
    });
  }

  Status ListModels(ServerContext*, const v1::ListModelsRequest*,
                    v1::ListModelsResponse* response) override {
    return answer([&] {
      for (const v1::ModelInfo& info : engine_.models().list()) *response->add_models() = info;
    });
  }

  Status ActivateModel(ServerContext*, const v1::ActivateModelRequest* request,
                       v1::ActivateModelResponse* response) override {
    return answer([&] {
      *response->mutable_model() = engine_.models().activate(
          request->has_version() ? std::optional(request->version()) : std::nullopt);
    });
  }

  Status Evaluate(ServerContext* context, const v1::EvaluateRequest* request,
                  v1::EvaluateResponse* response) override {
    return answer_and_trim([&] {
      const Caller caller = silent_caller(context);
      *response->mutable_evaluation() =
          engine_.models().evaluate(*request, engine_.training_options(caller));
    });
  }

 private:
  Engine& engine_;
};

}  // namespace

struct Service::State {
  explicit State(Engine& engine) : handlers(engine) {}

  Handlers handlers;
  std::unique_ptr<grpc::Server> server;
};

Service::Service(Engine& engine, const std::string& address)
    : state_(std::make_unique<State>(engine)) {
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.SetMaxReceiveMessageSize(kernels::kMaxMessageBytes);
  if (!address.empty()) builder.AddListeningPort(address, grpc::InsecureServerCredentials());
  builder.RegisterService(&state_->handlers);
  state_->server = builder.BuildAndStart();
  if (!state_->server) throw std::runtime_error("cannot listen on " + address);
  state_->server->GetHealthCheckService()->SetServingStatus(v1::Tuner::service_full_name(), true);
}

Service::~Service() { state_->server->Shutdown(std::chrono::system_clock::now()); }

void Service::adopt_connection(int socket) {
  if (fcntl(socket, F_SETFL, O_NONBLOCK) != 0) throw_errno("--connection-fd");
  grpc::AddInsecureChannelFromFd(state_->server.get(), socket);
}

}  // namespace shortlist::server
