#pragma once

#include <memory>
#include <string>

#include "server/engine.h"

namespace shortlist::server {

// The engine behind gRPC, with health checks and reflection. Its end cancels the calls in flight.
class Service {
 public:
  // Listens on a gRPC address, if it is not empty. Throws if it cannot.
  Service(Engine& engine, const std::string& address);
  ~Service();

  // Serves one client on a socket that is already connected.
  void adopt_connection(int socket);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace shortlist::server
