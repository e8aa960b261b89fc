#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "shortlist/handles.h"
#include "shortlist/value.h"

namespace shortlist {

namespace client {
struct Definition;
}

// Text is a Python expression, as in a spec file. A number or boolean stands for itself. Where an
// expression is optional, "" means none.
using Expression = Value;

// Uniform, and the same on every run.
struct Random {
  Expression low = 0;
  Expression high = 1;
  uint64_t seed = 0;
};

struct File {
  std::filesystem::path path;
};

// What an argument holds while it is tuned. An expression may use the index `i`. The Bytes of a
// buffer or image are not copied: they must stay as they are until the last Client::tune of the
// kernel returns.
using Fill = std::variant<Expression, Random, File, Bytes>;

// A scratch buffer belongs to the plan. The others are the app's.
enum class Access { kIn, kOut, kInOut, kScratch };

// An element passes if |got - expected| <= absolute + relative * |expected|.
struct Tolerance {
  Expression absolute = "";
  Expression relative = "";
  // Bounds the sum of |got - expected| over the whole output.
  Expression total = "";
};

struct MemoryOptions {
  Access access = Access::kIn;
  // Without one, an input is random.
  std::optional<Fill> fill = {};
  // Without it, an output is compared with the reference's.
  std::optional<Fill> expected = {};
  Tolerance tolerance = {};
};

struct SamplerOptions {
  // A cl_addressing_mode and a cl_filter_mode: CL_ADDRESS_CLAMP_TO_EDGE and CL_FILTER_NEAREST.
  uint32_t addressing = 0x1131;
  uint32_t filter = 0x1140;
  bool normalized = false;
};

struct Launch {
  std::string kernel;
  // In work-items. Without `local` the driver chooses.
  std::vector<Expression> global;
  std::vector<Expression> local = {};
  // Names, in the kernel's order. If empty, all of them in the spec's order.
  std::vector<std::string> arguments = {};
  // Where this is false, the launch is skipped.
  Expression when = "";
};

struct CudaLaunch {
  // With any namespace and template arguments, as in "tiles::scale<TILE, float>".
  std::string kernel;
  // In blocks and in threads.
  std::vector<Expression> grid;
  std::vector<Expression> block;
  // These two are as in Launch. An argument for a symbol is passed only where it is named.
  std::vector<std::string> arguments = {};
  Expression when = "";
  // Of dynamic shared memory in a block.
  Expression shared_bytes = "";
  // In blocks.
  std::vector<Expression> cluster = {};
  bool cooperative = false;
};

// Builds a spec from a source string. Each call is a key or table entry of a spec file, and
// docs/specs.md says what they mean. Calls throw Error for what they can see to be wrong, and the
// rest is checked when the spec is tuned.
class Spec {
 public:
  // #includes are looked for in the working folder, then in `include_folders`.
  explicit Spec(const std::string& source, std::vector<std::filesystem::path> include_folders = {});
  // For CUDA C++. A header that is in neither place is left for the toolkit to supply.
  static Spec cuda(const std::string& source,
                   std::vector<std::filesystem::path> include_folders = {});
  Spec(const Spec& other);
  Spec& operator=(const Spec& other);
  ~Spec();

  // These hold for the whole spec, wherever they are called.
  Spec& name(const std::string& name);
  Spec& build_option(const std::string& option);
  Spec& all_configs_correct();
  Spec& size(const std::string& name, const Expression& default_value,
             const Expression& minimum = "", const Expression& maximum = "");
  // The first choice is the default.
  Spec& option(const std::string& name, const std::vector<Value>& choices);
  Spec& require(const std::string& condition, const std::string& message);

  // These go to the variant or reference that was last begun, or else to the top level.
  Spec& parameter(const std::string& name, const std::vector<Value>& values,
                  const std::optional<Value>& default_value = {});
  Spec& condition(const std::string& expression);
  Spec& group(const std::vector<std::string>& parameters);
  Spec& let(const std::string& name, const Expression& expression);
  Spec& define(const std::string& name, const Expression& expression);
  Spec& hint(const std::string& name, const Expression& expression);
  Spec& launch(const Launch& launch);
  Spec& cuda_launch(const CudaLaunch& launch);

  // So do the arguments.
  Spec& scalar(const std::string& name, const std::string& type, const Expression& value);
  // A struct. Its bytes are copied.
  Spec& scalar(const std::string& name, Bytes value);
  Spec& buffer(const std::string& name, const std::string& type, const Expression& elements,
               const MemoryOptions& options = {});
  Spec& image(const std::string& name, const std::string& type, const Expression& width,
              const Expression& height, const MemoryOptions& options = {});
  Spec& local(const std::string& name, const std::string& type, const Expression& elements);
  Spec& sampler(const std::string& name, const SamplerOptions& options = {});
  // The last argument exists only where this is true.
  Spec& when(const std::string& condition);
  // CUDA: each launch copies the last argument to this __constant__ or __device__ variable.
  Spec& symbol(const std::string& variable);

  // Begins a variant. It starts from the top level, or from the earlier variant that it extends,
  // and its source is appended to theirs.
  Spec& variant(const std::string& name, const std::string& source = "",
                const std::string& extends = "");
  // Begins the reference, which takes arguments and launches. Its source is a whole program, and
  // without one it is the default config's.
  Spec& reference(const std::string& source = "");

 private:
  friend class Kernel;
  client::Definition finish() const;

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace shortlist
