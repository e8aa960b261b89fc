#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "kernels/cuda/toolkit.h"
#include "shortlist/v1/choice.pb.h"

namespace shortlist::kernels::cuda {

// The program does not compile. The message is the compiler's log.
class CompileError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// NVRTC, loaded at run time. It needs no driver and no GPU, and is safe to share among threads.
class Compiler {
 public:
  // One that suits the device's architecture and driver. Throws Unavailable.
  explicit Compiler(const v1::Device& device);

  // Sets the program's binary and lowered names, and returns the log, which has the registers of
  // each kernel. The binary is machine code or, for a GPU that is newer than NVRTC, PTX. Throws
  // CompileError.
  std::string compile(v1::Program& program) const;

  const Toolkit& toolkit() const { return toolkit_; }
  // Such as "13.0".
  std::string version() const;

 private:
  struct Library;

  Toolkit toolkit_;
  std::shared_ptr<const Library> library_;
  std::vector<std::string> options_;
  std::vector<std::filesystem::path> readable_folders_;
  bool makes_ptx_ = false;
};

}  // namespace shortlist::kernels::cuda
