#include "client/transport/named_call.h"

#include <fmt/core.h>
#include <google/protobuf/util/json_util.h>

#include "client/transport/channel.h"
#include "shortlist/error.h"

namespace shortlist::client {
namespace {

using google::protobuf::Message;

// Nothing else refers to the service's description, and the linker would leave it out.
[[gnu::used]] const void* const kService = &descriptor_table_shortlist_2fv1_2fservice_2eproto;

const google::protobuf::MethodDescriptor& find_method(const std::string& name) {
  const auto* method = google::protobuf::DescriptorPool::generated_pool()->FindMethodByName(
      fmt::format("{}.{}", v1::Tuner::service_full_name(), name));
  if (method == nullptr) throw Error(Error::Code::kBadInput, "there is no call named " + name);
  return *method;
}

std::unique_ptr<Message> make_message(const google::protobuf::Descriptor* type) {
  return std::unique_ptr<Message>(
      google::protobuf::MessageFactory::generated_factory()->GetPrototype(type)->New());
}

}  // namespace

std::string to_json_text(const Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  std::string json;
  const auto status = google::protobuf::util::MessageToJsonString(message, &json, options);
  if (!status.ok()) throw Error(Error::Code::kFailed, status.ToString());
  return json;
}

void from_json_text(std::string_view json, Message& message) {
  const auto status = google::protobuf::util::JsonStringToMessage(std::string(json), &message);
  if (!status.ok()) {
    throw Error(Error::Code::kBadInput, fmt::format("in a {}: {}", message.GetDescriptor()->name(),
                                                    std::string(status.message())));
  }
}

struct NamedCall::State {
  State(std::shared_ptr<const Channel> on, const std::string& name)
      : channel(std::move(on)),
        method(find_method(name)),
        path(fmt::format("/{}/{}", v1::Tuner::service_full_name(), name)),
        context(*channel),
        // Every shape of call is this one on the wire.
        stream(grpc::internal::ClientReaderWriterFactory<Message, Message>::Create(
            &channel->untyped(), {path.c_str(), grpc::internal::RpcMethod::BIDI_STREAMING},
            &context)) {}

  std::shared_ptr<const Channel> channel;
  const google::protobuf::MethodDescriptor& method;
  std::string path;
  Channel::Context context;
  std::unique_ptr<grpc::ClientReaderWriter<Message, Message>> stream;
  bool may_send = true;
  bool has_ended = false;
};

NamedCall::NamedCall(const Connection& connection, const std::string& method)
    : state_(std::make_unique<State>(connection.channel_, method)) {}

NamedCall::~NamedCall() {
  if (state_->has_ended) return;
  state_->context.TryCancel();
  state_->stream->Finish();
}

void NamedCall::send(std::string_view request) {
  if (!state_->may_send) throw Error(Error::Code::kBadInput, "the call takes no more requests");
  const auto message = make_message(state_->method.input_type());
  from_json_text(request, *message);
  // A write fails only if the call has ended, and then so does the next read.
  state_->stream->Write(*message);
}

std::optional<std::string> NamedCall::receive() {
  if (state_->has_ended) return std::nullopt;
  const bool is_dialogue = state_->method.client_streaming() && state_->method.server_streaming();
  if (!is_dialogue && std::exchange(state_->may_send, false)) state_->stream->WritesDone();
  const auto message = make_message(state_->method.output_type());
  if (state_->stream->Read(message.get())) return to_json_text(*message);
  state_->has_ended = true;
  state_->may_send = false;
  state_->channel->check(state_->stream->Finish());
  return std::nullopt;
}

}  // namespace shortlist::client
