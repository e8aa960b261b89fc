#pragma once

// Messages between the daemon and a worker, each after its length, on a stream socket.

#include <google/protobuf/message_lite.h>

namespace shortlist::worker {

// The socket's descriptor in a worker.
inline constexpr int kWorkerSocket = 3;

// These block, and return false if the other end is gone or sent nonsense.
bool send_message(int socket, const google::protobuf::MessageLite& message);
bool receive_message(int socket, google::protobuf::MessageLite& message);

}  // namespace shortlist::worker
