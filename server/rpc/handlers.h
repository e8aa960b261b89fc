#pragma once

#include <grpcpp/impl/service_type.h>

#include <memory>

#include "server/jobs/engine.h"
#include "server/rpc/calls.h"

namespace shortlist::server {

// The Tuner service. Its handlers only delegate.
std::unique_ptr<grpc::Service> make_handlers(Engine& engine, Calls& calls);

}  // namespace shortlist::server
