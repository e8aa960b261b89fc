#pragma once

#include <stdexcept>
#include <string>

namespace shortlist {

// What the library throws. The message names the cause and, where there is one, the remedy.
class Error : public std::runtime_error {
 public:
  // Later versions may add codes. The numbers never change.
  enum class Code {
    // The job could not be done: no config compiles, say.
    kFailed = 1,
    // The kernel, the problem or an argument is wrong.
    kBadInput = 2,
    // The daemon cannot be reached, or cannot take the request now.
    kUnavailable = 3,
    // An OpenCL call in the app's process failed.
    kOpenCl = 4,
    // A CUDA call in the app's process failed, or CUDA's driver or compiler is missing.
    kCuda = 5,
  };

  Error(Code code, const std::string& message) : std::runtime_error(message), code_(code) {}

  Code code() const noexcept { return code_; }

 private:
  Code code_;
};

}  // namespace shortlist
