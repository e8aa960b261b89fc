#include "server/rpc/service.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/server_posix.h>

#include "kernels/base/identity.h"
#include "server/base/log.h"
#include "server/rpc/grpc_log.h"
#include "server/rpc/handlers.h"

namespace shortlist::server {
namespace {

// A call holds a thread. This is more than all queues hold, so cached answers always find one.
constexpr int kMaxThreads = 2048;
// gRPC's default of two would have it start and end threads all the time under load.
constexpr int kIdleThreads = 16;
// A caller whose machine has vanished is found out within the sum of these, and frees the device.
constexpr int kPingMs = 30'000;
constexpr int kPingTimeoutMs = 60'000;

class TokenCheck : public grpc::AuthMetadataProcessor {
 public:
  explicit TokenCheck(const std::string& token) : hash_(kernels::hash_parts({"Bearer " + token})) {}

  bool IsBlocking() const override { return false; }

  grpc::Status Process(const InputMetadata& headers, grpc::AuthContext* /*context*/,
                       OutputMetadata* /*consumed*/, OutputMetadata* /*response*/) override {
    const auto given = headers.find("authorization");
    // The time that it takes to compare hashes says nothing of the token.
    if (given != headers.end() &&
        kernels::hash_parts({{given->second.data(), given->second.size()}}) == hash_) {
      return grpc::Status::OK;
    }
    return {grpc::UNAUTHENTICATED, "the token is missing or wrong: see SHORTLIST_TOKEN_FILE"};
  }

 private:
  std::string hash_;
};

std::shared_ptr<grpc::ServerCredentials> credentials(const Access::Tcp& tcp) {
  grpc::SslServerCredentialsOptions options(
      tcp.client_ca.empty() ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
                            : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  options.pem_root_certs = tcp.client_ca;
  options.pem_key_cert_pairs.push_back({tcp.key, tcp.certificate});
  auto made = grpc::SslServerCredentials(options);
  if (!tcp.token.empty()) made->SetAuthMetadataProcessor(std::make_shared<TokenCheck>(tcp.token));
  return made;
}

}  // namespace

struct Service::State {
  explicit State(Engine& engine)
      : calls(engine.metrics()), handlers(make_handlers(engine, calls)) {}

  Calls calls;
  std::unique_ptr<grpc::Service> handlers;
  std::unique_ptr<grpc::Server> server;
};

Service::Service(Engine& engine, const Access& access) : state_(std::make_unique<State>(engine)) {
  capture_grpc_log();
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  if (!access.tcp().addresses.empty()) {
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kPingMs);
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kPingTimeoutMs);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  }
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                             kernels::kClientPingMs / 2);
  builder.SetMaxReceiveMessageSize(kernels::kMaxMessageBytes);
  builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(kMaxThreads));
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, kIdleThreads);
  std::vector<std::string> addresses = access.tcp().addresses;
  for (const std::string& address : addresses) {
    builder.AddListeningPort(address, credentials(access.tcp()));
  }
  for (const Access::Socket& socket : access.sockets()) {
    builder.AddListeningPort(socket.name.address(), grpc::InsecureServerCredentials());
    addresses.push_back("unix:" + socket.file.string());
  }
  builder.RegisterService(state_->handlers.get());
  state_->server = builder.BuildAndStart();
  if (!state_->server) {
    throw std::runtime_error(fmt::format(
        "cannot listen on {}{}", fmt::join(addresses, " and "),
        access.tcp().addresses.empty()
            ? ""
            : ": another daemon may have the port, or the key may not be the certificate's"));
  }
  access.admit_group();
  state_->server->GetHealthCheckService()->SetServingStatus("shortlist.v1.Tuner", true);
  for (const std::string& address : addresses) log_info("listening", {{"address", address}});
}

Service::~Service() {
  // The last answers may still be on their way out.
  const auto grace = std::chrono::milliseconds(is_drained() ? 100 : 0);
  state_->server->Shutdown(std::chrono::system_clock::now() + grace);
}

void Service::adopt_connection(int socket) {
  if (fcntl(socket, F_SETFL, O_NONBLOCK) != 0) kernels::throw_errno("--connection-fd");
  grpc::AddInsecureChannelFromFd(state_->server.get(), socket);
}

void Service::drain(Seconds patience) {
  state_->server->GetHealthCheckService()->SetServingStatus(false);
  state_->calls.drain(patience);
}

bool Service::is_drained() const { return state_->calls.is_drained(); }

}  // namespace shortlist::server
