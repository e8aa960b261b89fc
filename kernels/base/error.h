#pragma once

#include <stdexcept>

namespace shortlist::kernels {

// The request or one of its files is wrong, and the message says how to mend it. This becomes
// INVALID_ARGUMENT and exit status 2. Any other exception means that the job failed.
class BadInput : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace shortlist::kernels
