#pragma once

#include <grpcpp/channel.h>

#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include "client/transport/endpoint.h"
#include "kernels/base/home.h"
#include "shortlist/v1/service.grpc.pb.h"

namespace shortlist::client {

// Throws Error in a child that was forked while its parent used gRPC. The two share gRPC's set of
// sockets, so each would take the other's answers.
void refuse_after_fork();

// The shapes that calls come in, and what their statuses mean.
class Channel {
 public:
  using Stub = v1::Tuner::Stub;

  // A call's context, with the channel's headers and bounds.
  class Context : public grpc::ClientContext {
   public:
    explicit Context(const Channel& channel);

   private:
    std::stop_callback<std::function<void()>> on_stop_;
  };

  explicit Channel(const Endpoint& endpoint);
  Channel(int socket, const std::string& peer);
  Channel(Channel channel, Bounds bounds);

  Stub& stub() const { return *stub_; }
  grpc::Channel& untyped() const { return *untyped_; }
  // Throws Error unless the call succeeded.
  void check(const grpc::Status& status) const;

  template <typename Request, typename Response>
  Response call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Response*),
                const Request& request) const {
    Context context(*this);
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
    Context context(*this);
    const auto reader = (stub().*method)(&context, request);
    converse(context, *reader, [&] {
      for (Response response; reader->Read(&response);) consume(response);
    });
  }

  template <typename Request, typename Response, typename Produce>
  Response write_all(
      std::unique_ptr<grpc::ClientWriter<Request>> (Stub::*method)(grpc::ClientContext*, Response*),
      const Produce& produce) const {
    Context context(*this);
    Response response;
    const auto writer = (stub().*method)(&context, &response);
    converse(context, *writer, [&] {
      produce(*writer);
      writer->WritesDone();
    });
    return response;
  }

 private:
  std::shared_ptr<const kernels::SocketName> socket_;
  std::shared_ptr<grpc::Channel> untyped_;
  std::shared_ptr<Stub> stub_;
  std::string unreachable_;
  std::string token_;
  Bounds bounds_;
};

}  // namespace shortlist::client
