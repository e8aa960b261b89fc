#include "client/transport/channel.h"

#include <fmt/core.h>
#include <grpc/grpc.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/create_channel_posix.h>
#include <unistd.h>

#include <atomic>
#include <random>

#include "kernels/base/files.h"
#include "shortlist/error.h"

namespace shortlist::client {
namespace {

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
  // A daemon that has frozen, or whose node has gone, must not hold a call for ever.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kernels::kClientPingMs);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 2 * kernels::kClientPingMs);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  return arguments;
}

std::shared_ptr<grpc::ChannelCredentials> tls_credentials(const Endpoint& endpoint) {
  if (endpoint.cert_file.empty() != endpoint.key_file.empty()) {
    throw Error(Error::Code::kBadInput, "set both SHORTLIST_CERT_FILE and SHORTLIST_KEY_FILE");
  }
  const auto read = [](const std::string& file) {
    return file.empty() ? "" : kernels::read_text_file(file);
  };
  return grpc::SslCredentials({.pem_root_certs = read(endpoint.ca_file),
                               .pem_private_key = read(endpoint.key_file),
                               .pem_cert_chain = read(endpoint.cert_file)});
}

// A process is one client, however many connections it makes.
uint32_t process_tag() {
  static const uint32_t tag = std::random_device()();
  return tag;
}

}  // namespace

void refuse_after_fork() {
  static std::atomic<pid_t> user = getpid();
  if (user == getpid()) return;
  if (grpc_is_initialized() != 0) {
    throw Error(Error::Code::kUnavailable,
                "this process was forked from one that had used Shortlist, and cannot reach the "
                "daemon: fork before the first use, or spawn the process instead");
  }
  user = getpid();
}

Channel::Context::Context(const Channel& channel)
    : on_stop_(channel.bounds_.stop, [this] { TryCancel(); }) {
  AddMetadata(kernels::kClientHeader, std::to_string(process_tag()));
  if (!channel.token_.empty()) AddMetadata("authorization", "Bearer " + channel.token_);
  if (const auto& deadline = channel.bounds_.deadline) set_deadline(*deadline);
}

Channel::Channel(const Endpoint& endpoint)
    : unreachable_(fmt::format("no daemon answers at {}: start shortlistd, or set SHORTLIST_SERVER "
                               "to the address of one that is running",
                               endpoint.address.empty() ? endpoint.socket : endpoint.address)) {
  std::string address = endpoint.address;
  if (address.empty()) {
    socket_ = std::make_shared<const kernels::SocketName>(endpoint.socket);
    address = socket_->address();
  }
  const bool is_local = address.starts_with("unix:");
  if (!endpoint.token_file.empty()) token_ = kernels::read_token(endpoint.token_file);
  untyped_ = grpc::CreateCustomChannel(
      address, is_local ? grpc::InsecureChannelCredentials() : tls_credentials(endpoint),
      channel_arguments());
  stub_ = v1::Tuner::NewStub(untyped_);
}

Channel::Channel(int socket, const std::string& peer)
    : untyped_(grpc::CreateCustomInsecureChannelFromFd("shortlistd", socket, channel_arguments())),
      stub_(v1::Tuner::NewStub(untyped_)),
      unreachable_(peer + " has stopped") {}

Channel::Channel(Channel channel, Bounds bounds) : Channel(std::move(channel)) {
  refuse_after_fork();
  bounds_ = std::move(bounds);
}

void Channel::check(const grpc::Status& status) const {
  switch (status.error_code()) {
    case grpc::OK:
      return;
    case grpc::INVALID_ARGUMENT:
      throw Error(Error::Code::kBadInput, status.error_message());
    case grpc::UNAVAILABLE:
    case grpc::CANCELLED:
      throw Error(Error::Code::kUnavailable,
                  fmt::format("{} ({})", unreachable_, status.error_message()));
    case grpc::DEADLINE_EXCEEDED:
      throw Error(Error::Code::kUnavailable, "the daemon did not answer before the deadline");
    case grpc::RESOURCE_EXHAUSTED:
    case grpc::DATA_LOSS:
      throw Error(Error::Code::kUnavailable, status.error_message());
    case grpc::UNIMPLEMENTED:
      throw Error(Error::Code::kFailed,
                  "the server does not know this call: it is an older shortlistd, or none");
    default:
      throw Error(Error::Code::kFailed, status.error_message());
  }
}

}  // namespace shortlist::client
