#pragma once

namespace shortlist::server {

// From now on, what gRPC would print goes to the daemon's log.
void capture_grpc_log();

}  // namespace shortlist::server
