#include "server/rpc/handlers.h"

#include <malloc.h>

#include <mutex>
#include <set>

#include "kernels/base/error.h"
#include "server/storage/transfers.h"
#include "shortlist/v1/service.grpc.pb.h"

namespace shortlist::server {
namespace {

using grpc::ServerContext;
using grpc::Status;
using kernels::BadInput;

template <typename Response>
auto sender(grpc::ServerWriter<Response>* writer) {
  return [writer](const Response& response) {
    if (!writer->Write(response)) throw Cancelled();
  };
}

// A caller who hears of progress, and each note once. Those two may come from different threads, so
// they hold `writing` while they write.
template <typename Response>
RequestContext streaming(
    RequestContext caller, grpc::ServerWriter<Response>* writer,
    const std::shared_ptr<std::mutex>& writing = std::make_shared<std::mutex>()) {
  caller.progress = [writer, writing](const std::string& stage, size_t done, size_t total) {
    const std::scoped_lock lock(*writing);
    Response response;
    response.mutable_progress()->set_stage(stage);
    response.mutable_progress()->set_done(done);
    response.mutable_progress()->set_total(total);
    sender(writer)(response);
  };
  caller.note = [writer, writing, said = std::set<std::string>()](const std::string& text) mutable {
    const std::scoped_lock lock(*writing);
    Response response;
    response.set_note(text);
    if (said.insert(text).second) writer->Write(response);
  };
  return caller;
}

// The doubts go as notes too, which every client shows.
template <typename Response>
void send_choice(v1::Choice choice, grpc::ServerWriter<Response>* writer) {
  Response response;
  for (const std::string& doubt : choice.doubts()) {
    response.set_note(doubt);
    writer->Write(response);
  }
  *response.mutable_choice() = std::move(choice);
  writer->Write(response);
}

class Handlers final : public v1::Tuner::Service {
 public:
  Handlers(Engine& engine, Calls& calls) : engine_(engine), calls_(calls) {}

  Status ListDevices(ServerContext* context, const v1::ListDevicesRequest* request,
                     v1::ListDevicesResponse* response) override {
    return answer(__func__, context, [&](const RequestContext& caller) {
      *response = engine_.list_devices(*request, caller);
    });
  }

  Status GetStatus(ServerContext* context, const v1::GetStatusRequest* request,
                   v1::GetStatusResponse* response) override {
    return answer(__func__, context,
                  [&](const RequestContext&) { *response = engine_.status(*request); });
  }

  Status Predict(ServerContext* context, const v1::PredictRequest* request,
                 v1::PredictResponse* response) override {
    return answer_and_trim(__func__, context, [&](const RequestContext& caller) {
      *response = engine_.predict(*request, caller);
    });
  }

  Status Explain(ServerContext* context, const v1::ExplainRequest* request,
                 v1::ExplainResponse* response) override {
    return answer_and_trim(__func__, context, [&](const RequestContext& caller) {
      *response->mutable_explanation() = engine_.explain(*request, caller);
    });
  }

  Status Tune(ServerContext* context, const v1::TuneRequest* request,
              grpc::ServerWriter<v1::TuneResponse>* writer) override {
    return answer(__func__, context, [&](const RequestContext& caller) {
      bool has_measured = false;
      const auto writing = std::make_shared<std::mutex>();
      const auto on_trial = [&](const v1::FinishedTrial& trial) {
        const std::scoped_lock lock(*writing);
        v1::TuneResponse response;
        *response.mutable_trial() = trial;
        writer->Write(response);
        has_measured = true;
      };
      send_choice(engine_.tune(*request, streaming(caller, writer, writing), on_trial), writer);
      if (has_measured) malloc_trim(0);
    });
  }

  Status GetChoice(ServerContext* context, const v1::GetChoiceRequest* request,
                   v1::GetChoiceResponse* response) override {
    return answer(__func__, context,
                  [&](const RequestContext&) { *response = engine_.get_choice(*request); });
  }

  Status Measure(ServerContext* context, const v1::MeasureRequest* request,
                 grpc::ServerWriter<v1::MeasureResponse>* writer) override {
    return answer_and_trim(__func__, context, [&](const RequestContext& caller) {
      const RequestContext listener = streaming(caller, writer);
      const Measured measured = engine_.measure(*request, listener);
      for (const std::string& doubt : measured.doubts) listener.note(doubt);
      for (const v1::FinishedTrial& trial : measured.trials) {
        v1::MeasureResponse response;
        *response.mutable_trial() = trial;
        sender(writer)(response);
      }
    });
  }

  Status Pin(ServerContext* context, const v1::PinRequest* request,
             grpc::ServerWriter<v1::PinResponse>* writer) override {
    return answer_and_trim(__func__, context, [&](const RequestContext& caller) {
      send_choice(engine_.pin(*request, streaming(caller, writer)), writer);
    });
  }

  Status Collect(ServerContext* context, const v1::CollectRequest* request,
                 grpc::ServerWriter<v1::CollectResponse>* writer) override {
    return answer_and_trim(__func__, context, [&](const RequestContext& caller) {
      v1::CollectResponse last;
      last.set_added(engine_.collect(*request, streaming(caller, writer)));
      writer->Write(last);
    });
  }

  Status Pad(ServerContext* context, const v1::PadRequest* request,
             grpc::ServerWriter<v1::PadResponse>* writer) override {
    return answer_and_trim(__func__, context, [&](const RequestContext& caller) {
      v1::PadResponse last;
      *last.mutable_advice() = engine_.pad(*request, streaming(caller, writer));
      writer->Write(last);
    });
  }

  Status Suggest(
      ServerContext* context,
      grpc::ServerReaderWriter<v1::SuggestResponse, v1::SuggestRequest>* stream) override {
    return answer_and_trim(__func__, context, [&](const RequestContext& caller) {
      v1::SuggestRequest first;
      if (!stream->Read(&first) || !first.has_start()) {
        throw BadInput("the first message of Suggest must be `start`");
      }
      const auto ask = [&](const v1::SuggestResponse& step) -> std::optional<v1::SuggestRequest> {
        v1::SuggestRequest reply;
        if (!stream->Write(step) || !stream->Read(&reply)) return std::nullopt;
        return reply;
      };
      v1::SuggestResponse last;
      *last.mutable_best() = engine_.suggest(first.start(), caller, ask);
      stream->Write(last);
    });
  }

  Status FindBlobs(ServerContext* context, const v1::FindBlobsRequest* request,
                   v1::FindBlobsResponse* response) override {
    return answer(__func__, context, [&](const RequestContext&) {
      for (const std::string& blob : request->blobs()) {
        if (!engine_.blobs().find(blob)) response->add_missing(blob);
      }
    });
  }

  Status Upload(ServerContext* context, grpc::ServerReader<v1::UploadRequest>* reader,
                v1::UploadResponse* response) override {
    return answer(__func__, context, [&](const RequestContext& caller) {
      response->set_blob(engine_.blobs().add([&](std::string& chunk) {
        v1::UploadRequest request;
        const bool has_more = reader->Read(&request);
        caller.check();
        chunk = std::move(*request.mutable_chunk());
        return has_more;
      }));
    });
  }

  Status Import(ServerContext* context, grpc::ServerReader<v1::ImportRequest>* reader,
                v1::ImportResponse* response) override {
    return answer_and_trim(__func__, context, [&](const RequestContext& caller) {
      response->set_added(import_timings(
          engine_.store(), engine_.home(),
          [&](v1::ImportRequest& request) { return reader->Read(&request); },
          [&] { caller.check(); }));
    });
  }

  Status Export(ServerContext* context, const v1::ExportRequest* request,
                grpc::ServerWriter<v1::ExportResponse>* writer) override {
    return answer_and_trim(__func__, context, [&](const RequestContext&) {
      export_timings(engine_.store(), request->kernel(), sender(writer));
    });
  }

  Status ListChoices(ServerContext* context, const v1::ListChoicesRequest* request,
                     grpc::ServerWriter<v1::ListChoicesResponse>* writer) override {
    return answer(__func__, context, [&](const RequestContext&) {
      list_choices(engine_.store(), *request, sender(writer));
    });
  }

  Status ForgetChoices(ServerContext* context, const v1::ForgetChoicesRequest* request,
                       v1::ForgetChoicesResponse* response) override {
    return answer(__func__, context, [&](const RequestContext&) {
      const std::vector ids(request->ids().begin(), request->ids().end());
      response->set_forgotten(engine_.choices().forget(ids));
    });
  }

  Status PruneTrials(ServerContext* context, const v1::PruneTrialsRequest* request,
                     v1::PruneTrialsResponse* response) override {
    return answer_and_trim(__func__, context, [&](const RequestContext&) {
      response->set_pruned(
          engine_.store().prune_trials(request->before_unix_ms(), request->kernel()));
    });
  }

  Status BackUp(ServerContext* context, const v1::BackUpRequest*,
                grpc::ServerWriter<v1::BackUpResponse>* writer) override {
    return answer_and_trim(__func__, context, [&](const RequestContext&) {
      back_up(engine_.store(), engine_.home(), sender(writer));
    });
  }

  Status Train(ServerContext* context, const v1::TrainRequest*,
               v1::TrainResponse* response) override {
    return answer_and_trim(__func__, context, [&](const RequestContext& caller) {
      *response->mutable_model() = engine_.models().train(engine_.training_options(caller));
    });
  }

  Status ListModels(ServerContext* context, const v1::ListModelsRequest*,
                    v1::ListModelsResponse* response) override {
    return answer(__func__, context, [&](const RequestContext&) {
      for (const v1::ModelInfo& info : engine_.models().list()) *response->add_models() = info;
    });
  }

  Status ActivateModel(ServerContext* context, const v1::ActivateModelRequest* request,
                       v1::ActivateModelResponse* response) override {
    return answer(__func__, context, [&](const RequestContext&) {
      *response->mutable_model() = engine_.models().activate(
          request->has_version() ? std::optional(request->version()) : std::nullopt);
    });
  }

  Status Evaluate(ServerContext* context, const v1::EvaluateRequest* request,
                  v1::EvaluateResponse* response) override {
    return answer_and_trim(__func__, context, [&](const RequestContext& caller) {
      *response->mutable_evaluation() =
          engine_.models().evaluate(*request, engine_.training_options(caller));
    });
  }

 private:
  using Body = std::function<void(const RequestContext&)>;

  Status answer(const char* method, ServerContext* context, const Body& body) {
    return calls_.answer(method, context, body);
  }

  // For a long job. It may leave trials that other nodes should see, and memory that the allocator
  // would keep.
  Status answer_and_trim(const char* method, ServerContext* context, const Body& body) {
    Status status = answer(method, context, body);
    engine_.store().flush();
    malloc_trim(0);
    return status;
  }

  Engine& engine_;
  Calls& calls_;
};

}  // namespace

std::unique_ptr<grpc::Service> make_handlers(Engine& engine, Calls& calls) {
  return std::make_unique<Handlers>(engine, calls);
}

}  // namespace shortlist::server
