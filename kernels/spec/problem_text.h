#pragma once

#include <string_view>

#include "kernels/base/value.h"

namespace shortlist::kernels {

// Reads "m=512,n=512". The values stay text.
Problem parse_problem(std::string_view text);
// The same for "GROUP=64,TILE=2".
Config parse_config(std::string_view text);
// Throws BadInput if the problem has the key.
void add_key(Problem& problem, const std::string& key, const Value& value);

}  // namespace shortlist::kernels
