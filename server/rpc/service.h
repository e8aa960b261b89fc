#pragma once

#include <memory>

#include "server/jobs/engine.h"
#include "server/rpc/access.h"

namespace shortlist::server {

// The engine behind gRPC, with health checks and reflection. Its end cancels the calls in flight.
class Service {
 public:
  // Throws if it cannot listen.
  Service(Engine& engine, const Access& access);
  ~Service();

  // Serves one client on a socket that is already connected.
  void adopt_connection(int socket);

  // See Calls.
  void drain(Seconds patience);
  bool is_drained() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace shortlist::server
