#pragma once

// Output for programs.

#include "kernels/spec/json.h"

namespace shortlist::cli {

using kernels::Json;

// A record under its fields' names. Values are plain, enums are in lower case, what is absent is
// null, and raw bytes are left out.
Json record_to_json(const google::protobuf::Message& record);

// One line of ASCII on stdout, flushed.
void print_json(const Json& json);

}  // namespace shortlist::cli
