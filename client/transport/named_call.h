#pragma once

// Calls for a language that has no generated code. Messages are text in protobuf's JSON mapping,
// with the field names of the .proto files.

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "client/transport/connection.h"

namespace shortlist::client {

std::string to_json_text(const google::protobuf::Message& message);
// Throws Error.
void from_json_text(std::string_view json, google::protobuf::Message& message);

// One call of any shape, for one thread at a time. Its end cancels the call.
class NamedCall {
 public:
  // `method` is a name in service.proto, such as "Tune".
  NamedCall(const Connection& connection, const std::string& method);
  ~NamedCall();

  void send(std::string_view request);
  // Absent once the call has ended well. Throws Error if it has failed.
  std::optional<std::string> receive();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace shortlist::client
