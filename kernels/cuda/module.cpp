#include "kernels/cuda/module.h"

#include <fmt/core.h>

#include <climits>
#include <vector>

#include "kernels/expression/element_type.h"
#include "kernels/program/cuda_plan.h"

namespace shortlist::kernels::cuda {
namespace {

// Of CUfunction_attribute.
constexpr int kMaxDynamicSharedBytes = 8;
constexpr int kAllowsLargeClusters = 14;
// Of CUlaunchAttributeID.
constexpr int kCooperative = 2;
constexpr int kClusterDimension = 4;

// Larger clusters need the kernel's consent.
constexpr uint64_t kPortableClusterBlocks = 8;

unsigned narrow(uint64_t size, const v1::PlanLaunch& launch) {
  if (size <= INT_MAX) return size;
  throw SignatureError(fmt::format("kernel '{}' is launched with a size of {}, and CUDA allows {}",
                                   launch.kernel(), size, INT_MAX));
}

// As with an int for a bool, of which the driver takes the low byte.
bool fits_fewer_bytes(const v1::PlanArgument& scalar, size_t size) {
  const ElementType type = parse_type(scalar.type()).value_or(ElementType());
  const bool is_integer =
      type.kind == ElementType::Kind::kSigned || type.kind == ElementType::Kind::kUnsigned;
  return is_integer && type.components == 1 && scalar.value().size() > size &&
         scalar.value().find_first_not_of('\0', size) == std::string::npos;
}

// The driver reads as many bytes as the kernel declares, whatever it is given.
void check_arguments(CUfunc_st* function, const v1::Plan& plan, const v1::PlanLaunch& launch) {
  if (!driver().function_get_parameter) return;
  std::vector<size_t> sizes;
  for (size_t offset = 0, size = 0;
       driver().function_get_parameter.attempt(function, sizes.size(), &offset, &size) == 0;) {
    sizes.push_back(size);
  }
  if (std::ssize(sizes) != launch.arguments_size()) {
    throw SignatureError(fmt::format("kernel '{}' takes {} arguments, but the spec gives {}",
                                     launch.kernel(), sizes.size(), launch.arguments_size()));
  }
  for (int i = 0; i < launch.arguments_size(); ++i) {
    const v1::PlanArgument& argument = plan.arguments(static_cast<int>(launch.arguments(i)));
    const bool is_scalar = argument.kind() == v1::Argument::SCALAR;
    const size_t size = is_scalar ? argument.value().size() : sizeof(Address);
    if (size == sizes[i] || (is_scalar && fits_fewer_bytes(argument, sizes[i]))) continue;
    throw SignatureError(fmt::format(
        "kernel '{}' takes {} bytes as its argument {}, but '{}' ({}{}) has {}; check the order "
        "and the types",
        launch.kernel(), sizes[i], i + 1, argument.name(), argument.type(), is_scalar ? "" : "*",
        size));
  }
}

}  // namespace

Module::Module(const v1::Program& program) {
  *program_.mutable_names() = program.names();
  *program_.mutable_lowered_names() = program.lowered_names();
  CUmod_st* loaded = nullptr;
  driver().module_load(&loaded, program.binary().c_str());
  module_.reset(loaded, [](CUmod_st* ended) { driver().module_unload.attempt(ended); });
}

CUfunc_st* Module::function(const std::string& kernel) const {
  CUfunc_st* found = nullptr;
  driver().module_get_function(&found, module_.get(), lowered_name(program_, kernel).c_str());
  return found;
}

std::optional<Address> Module::variable(const v1::PlanArgument& argument) const {
  Address address = 0;
  size_t size = 0;
  const std::string name = lowered_name(program_, argument.symbol());
  const Status status =
      driver().module_get_global.attempt(&address, &size, module_.get(), name.c_str());
  if (status == kNotFound) return std::nullopt;
  if (status != 0) throw_driver_error(status, "cuModuleGetGlobal_v2");
  if (argument.size_bytes() <= size) return address;
  throw SignatureError(fmt::format("argument '{}' has {} bytes, but the variable '{}' holds {}",
                                   argument.name(), argument.size_bytes(), argument.symbol(),
                                   size));
}

KernelLaunch::KernelLaunch(const Module& module, const v1::Plan& plan, const v1::PlanLaunch& launch)
    : function_(module.function(launch.kernel())) {
  check_arguments(function_, plan, launch);
  for (int i = 0; i < launch.local_size(); ++i) {
    config_.block.at(i) = narrow(launch.local(i), launch);
    config_.grid.at(i) = narrow(launch.global(i) / launch.local(i), launch);
  }
  // More than 48 KiB in all needs the kernel's consent. A plan's launches may share a kernel.
  uint64_t most_shared_bytes = 0;
  for (const v1::PlanLaunch& other : plan.launches()) {
    if (other.kernel() != launch.kernel()) continue;
    most_shared_bytes = std::max(most_shared_bytes, other.shared_bytes());
  }
  config_.shared_bytes = narrow(launch.shared_bytes(), launch);
  if (most_shared_bytes > 0) {
    driver_->function_set_attribute(function_, kMaxDynamicSharedBytes,
                                    static_cast<int>(narrow(most_shared_bytes, launch)));
  }

  LaunchAttribute cluster{kClusterDimension, {1, 1, 1}};
  uint64_t blocks = 1;
  for (int i = 0; i < launch.cluster_size(); ++i) {
    blocks *= cluster.value.at(i) = narrow(launch.cluster(i), launch);
  }
  // A cluster of one is no cluster, so that such a config also runs on GPUs that have none.
  if (blocks > 1) attributes_.at(config_.attribute_count++) = cluster;
  if (blocks > kPortableClusterBlocks) {
    driver_->function_set_attribute(function_, kAllowsLargeClusters, 1);
  }
  if (launch.cooperative()) attributes_.at(config_.attribute_count++) = {kCooperative, {1}};
}

void KernelLaunch::enqueue(CUstream_st* stream, void** arguments) const {
  if (config_.attribute_count == 0) {
    const auto& [grid, block] = std::tie(config_.grid, config_.block);
    driver_->launch(function_, grid[0], grid[1], grid[2], block[0], block[1], block[2],
                    config_.shared_bytes, stream, arguments, nullptr);
    return;
  }
  LaunchConfig config = config_;
  config.stream = stream;
  config.attributes = attributes_.data();
  driver_->launch_with(&config, function_, arguments, nullptr);
}

}  // namespace shortlist::kernels::cuda
