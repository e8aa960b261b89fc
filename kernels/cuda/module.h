#pragma once

// Loads a built program and launches its kernels, for the daemon's workers and for apps alike. Each
// call needs the module's context to be current, and throws DriverError.

#include <array>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

#include "kernels/cuda/driver.h"
#include "shortlist/v1/choice.pb.h"

namespace shortlist::kernels::cuda {

// A plan does not fit its program's kernels or variables.
class SignatureError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A copy refers to the same module.
class Module {
 public:
  // The program must have been built.
  explicit Module(const v1::Program& program);

  CUfunc_st* function(const std::string& kernel) const;
  // The variable that the argument is copied to. Absent if the program has none of that name.
  // Throws SignatureError if the argument is larger.
  std::optional<Address> variable(const v1::PlanArgument& argument) const;

 private:
  // Only its names.
  v1::Program program_;
  std::shared_ptr<CUmod_st> module_;
};

// One launch of a plan. The module must outlive it.
class KernelLaunch {
 public:
  // Throws SignatureError if the kernel takes other arguments, where the driver can tell.
  KernelLaunch(const Module& module, const v1::Plan& plan, const v1::PlanLaunch& launch);

  // `arguments` has a pointer to each value, in the kernel's order.
  void enqueue(CUstream_st* stream, void** arguments) const;

 private:
  const Driver* driver_ = &driver();
  CUfunc_st* function_;
  LaunchConfig config_;
  std::array<LaunchAttribute, 2> attributes_;
};

}  // namespace shortlist::kernels::cuda
