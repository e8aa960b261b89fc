// The entry points that load modules and launch their kernels.

#include <algorithm>
#include <climits>
#include <cstring>

#include "tests/support/cuda_driver/interpreter.h"
#include "tests/support/cuda_driver/state.h"

namespace stand_in {

struct Function : Handle<Function> {
  Context* context = nullptr;
  std::shared_ptr<const Kernel> kernel;
  int64_t max_dynamic_shared_bytes = 0;
  bool allows_large_clusters = false;
};

struct Module : Handle<Module> {
  std::shared_ptr<Program> program;
  std::map<std::string, Function> functions;
};

// CUlaunchAttribute and CUlaunchConfig.
struct LaunchAttribute {
  int id;
  alignas(8) std::array<unsigned, 16> value;
};
struct LaunchConfig {
  Dimensions grid;
  Dimensions block;
  unsigned shared_bytes;
  Stream* stream;
  const LaunchAttribute* attributes;
  unsigned attribute_count;
};

namespace {

// Of CUfunction_attribute and CUlaunchAttributeID.
enum FunctionAttribute { kMaxDynamicSharedBytes = 8, kAllowsLargeClusters = 14 };
enum LaunchAttributeId { kCooperative = 2, kClusterDimension = 4 };

// About what an empty kernel takes on a GPU.
constexpr uint64_t kLaunchNanoseconds = 2000;
constexpr uint64_t kPortableClusterBlocks = 8;
constexpr uint64_t kMaxClusterBlocks = 16;

void check(const Function& function, const Launch& launch) {
  const Kernel& kernel = *function.kernel;
  const uint64_t threads = volume(launch.block);
  require(threads > 0 && threads <= std::min<uint64_t>(kernel.max_threads, kMaxBlockThreads) &&
              launch.block[2] <= kMaxBlockDepth,
          kInvalidValue);
  require(volume(kernel.required_block) == 0 || launch.block == kernel.required_block,
          kInvalidValue);
  require(volume(launch.grid) > 0 && launch.grid[0] <= INT_MAX &&
              std::max(launch.grid[1], launch.grid[2]) <= kMaxGridHeight,
          kInvalidValue);
  require(launch.shared_bytes <= function.max_dynamic_shared_bytes, kInvalidValue);
  const uint64_t most = function.allows_large_clusters ? kMaxClusterBlocks : kPortableClusterBlocks;
  require(volume(launch.cluster) > 0 && volume(launch.cluster) <= most, kInvalidClusterSize);
  require(volume(kernel.required_cluster) == 0 || launch.cluster == kernel.required_cluster,
          kInvalidClusterSize);
  for (int i = 0; i < 3; ++i) require(launch.grid[i] % launch.cluster[i] == 0, kInvalidClusterSize);
  const auto resident = std::min<uint64_t>(
      {kBlocksPerMultiprocessor, kThreadsPerMultiprocessor / threads,
       kSharedBytesPerMultiprocessor / (kernel.shared_bytes + launch.shared_bytes + 1)});
  require(!launch.is_cooperative || volume(launch.grid) <= resident * kMultiprocessors,
          kCooperativeLaunchTooLarge);
}

}  // namespace

CUDA_API cuModuleLoadData(Module** module, const char* image) {
  return answer([&] {
    Context& context = current_context();
    require(std::strncmp(image, "\177ELF", 4) != 0, kNoBinaryForGpu);
    const auto program = std::make_shared<Program>();
    parse(image, *program);
    *module = new Module{.program = program};
    for (const auto& [name, kernel] : program->kernels) {
      Function& function = (*module)->functions[name];
      function.context = &context;
      function.kernel = {program, &kernel};
      function.max_dynamic_shared_bytes = kSharedBytesWithoutConsent - kernel.shared_bytes;
    }
  });
}

CUDA_API cuModuleUnload(Module* module) {
  return answer([&] { delete &Module::of(module); });
}

CUDA_API cuModuleGetFunction(Function** function, Module* module, const char* name) {
  return answer([&] {
    require(Module::of(module).functions.contains(name), kNotFound);
    *function = &module->functions[name];
  });
}

CUDA_API cuModuleGetGlobal_v2(uint64_t* address, size_t* bytes, Module* module, const char* name) {
  return answer([&] {
    current_context();
    require(Module::of(module).program->variables.contains(name), kNotFound);
    if (address != nullptr) *address = module->program->variables[name].start;
    if (bytes != nullptr) *bytes = module->program->variables[name].size;
  });
}

CUDA_API cuFuncSetAttribute(Function* function, int attribute, int value) {
  return answer([&] {
    const Kernel& kernel = *Function::of(function).kernel;
    if (attribute == kAllowsLargeClusters) {
      function->allows_large_clusters = value != 0;
    } else if (attribute == kMaxDynamicSharedBytes) {
      require(value >= 0 && value + kernel.shared_bytes <= kSharedBytesWithConsent, kInvalidValue);
      function->max_dynamic_shared_bytes = value;
    } else {
      throw Failure(kInvalidValue, "unknown function attribute " + std::to_string(attribute));
    }
  });
}

CUDA_API cuFuncGetParamInfo(Function* function, size_t index, size_t* offset, size_t* size) {
  return answer([&] {
    const std::vector<Extent>& parameters = Function::of(function).kernel->parameters;
    require(index < parameters.size(), kInvalidValue);
    *offset = parameters[index].offset;
    if (size != nullptr) *size = parameters[index].size;
  });
}

CUDA_API cuLaunchKernelEx(const LaunchConfig* config, Function* function, void** arguments,
                          void** extra) {
  return answer([&] {
    Context* context = &current_context();
    require(Function::of(function).context == context && &context_of(config->stream) == context,
            kInvalidHandle);
    const auto& kernel = function->kernel;
    Launch launch{
        .grid = config->grid, .block = config->block, .shared_bytes = config->shared_bytes};
    if (volume(kernel->required_cluster) > 0) launch.cluster = kernel->required_cluster;
    for (unsigned i = 0; i < config->attribute_count; ++i) {
      const auto& [id, value] = config->attributes[i];
      require(id == kCooperative || id == kClusterDimension, kInvalidValue);
      if (id == kCooperative) launch.is_cooperative = value[0] != 0;
      if (id == kClusterDimension) launch.cluster = {value[0], value[1], value[2]};
    }
    check(*function, launch);
    require(extra == nullptr && (arguments != nullptr || kernel->parameters.empty()),
            kInvalidValue);
    for (const auto& [offset, size] : kernel->parameters) {
      launch.arguments.resize(offset + size);
      std::memcpy(&launch.arguments[offset], *arguments++, size);
    }
    enqueue(config->stream, [context, loaded = std::weak_ptr(kernel), launch] {
      // A graph may outlive the module.
      require(!loaded.expired(), kIllegalAddress);
      context->clock_ns += kLaunchNanoseconds;
      spend_millijoules(volume(launch.block));
      run(*loaded.lock(), launch, context->clock_ns);
    });
  });
}

CUDA_API cuLaunchKernel(Function* function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        Stream* stream, void** arguments, void** extra) {
  const LaunchConfig config{
      {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, stream, nullptr, 0};
  return cuLaunchKernelEx(&config, function, arguments, extra);
}

}  // namespace stand_in
