#include "client/transport/connection.h"

#include <grpcpp/server_builder.h>

#include "shortlist/v1/service.grpc.pb.h"
#include "tests/client/app.h"

namespace shortlist::testing {
namespace {

// Like the real one, it answers whatever cache or objective it is asked for.
class FirstRelease : public v1::Tuner::Service {
  grpc::Status GetStatus(grpc::ServerContext* /*context*/, const v1::GetStatusRequest* /*request*/,
                         v1::GetStatusResponse* response) override {
    response->set_version("0.1.0");
    return grpc::Status::OK;
  }

  grpc::Status GetChoice(grpc::ServerContext* /*context*/, const v1::GetChoiceRequest* /*request*/,
                         v1::GetChoiceResponse* response) override {
    response->mutable_choice()->set_time_ms(1);
    return grpc::Status::OK;
  }
};

TEST_F(App, AsksADaemonOfTheFirstReleaseOnlyForWarmTimes) {
  const std::string address = "unix:" + (folder_.path() / "old.sock").string();
  FirstRelease service;
  const auto server = grpc::ServerBuilder()
                          .AddListeningPort(address, grpc::InsecureServerCredentials())
                          .RegisterService(&service)
                          .BuildAndStart();
  const client::Connection daemon(client::find_endpoint(address));
  EXPECT_EQ(daemon.get_choice({}).choice().time_ms(), 1);

  const auto refuses = Fails(Error::Code::kFailed, "upgrade shortlistd");
  v1::GetChoiceRequest cold;
  cold.mutable_target()->set_cache(v1::COLD);
  EXPECT_THAT([&] { daemon.get_choice(cold); }, refuses);
  v1::TuneRequest energy;
  energy.mutable_search()->set_objective(v1::ENERGY);
  EXPECT_THAT([&] { daemon.tune(energy, {}); }, refuses);
  v1::CollectRequest sweep;
  *sweep.mutable_target() = cold.target();
  EXPECT_THAT([&] { daemon.collect(sweep, {}); }, refuses);
}

}  // namespace
}  // namespace shortlist::testing
