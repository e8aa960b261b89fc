#pragma once

// The C that every header has.

#include <string_view>

namespace shortlist::datasets {

// The types, and the arithmetic that problem guards call. It comes before the choices.
std::string_view header_prologue();
// What apps call.
std::string_view header_epilogue();

}  // namespace shortlist::datasets
