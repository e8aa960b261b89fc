#pragma once

#include <stdexcept>

namespace shortlist::kernels {

// The request or one of its files is wrong, and the message says how to mend it. This becomes
// INVALID_ARGUMENT and exit status 2. Any other exception means that the job failed.
class BadInput : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Throws BadInput unless `value` is finite and above 0.
void check_positive(double value, const char* what);

}  // namespace shortlist::kernels
