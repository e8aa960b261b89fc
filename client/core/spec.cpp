#include "shortlist/spec.h"

#include <CL/cl.h>
#include <fmt/core.h>

#include <algorithm>

#include "client/core/definition.h"
#include "kernels/base/did_you_mean.h"
#include "kernels/base/records.h"

namespace shortlist {
namespace {

using client::refuse;

template <typename Record>
using Records = google::protobuf::RepeatedPtrField<Record>;

v1::Value to_record(const Value& value) { return kernels::to_proto(client::to_internal(value)); }

// A blank entry of this name, in the place of the one that has it, or else at the end.
template <typename Record>
Record& put(Records<Record>& records, const std::string& name) {
  const auto found = std::ranges::find(records, name, &Record::name);
  Record& record = found != records.end() ? *found : *records.Add();
  record.Clear();
  record.set_name(name);
  return record;
}

v1::Argument::Access to_record(Access access) {
  switch (access) {
    case Access::kOut:
      return v1::Argument::OUT;
    case Access::kInOut:
      return v1::Argument::IN_OUT;
    case Access::kScratch:
      return v1::Argument::SCRATCH;
    case Access::kIn:
      break;
  }
  return v1::Argument::IN;
}

static_assert(SamplerOptions().addressing == CL_ADDRESS_CLAMP_TO_EDGE &&
              SamplerOptions().filter == CL_FILTER_NEAREST);

v1::Sampler::Addressing to_addressing(cl_addressing_mode mode) {
  switch (mode) {
    case CL_ADDRESS_CLAMP_TO_EDGE:
      return v1::Sampler::CLAMP_TO_EDGE;
    case CL_ADDRESS_CLAMP:
      return v1::Sampler::CLAMP;
    case CL_ADDRESS_REPEAT:
      return v1::Sampler::REPEAT;
    case CL_ADDRESS_MIRRORED_REPEAT:
      return v1::Sampler::MIRRORED_REPEAT;
    case CL_ADDRESS_NONE:
      return v1::Sampler::NONE;
    default:
      refuse("a sampler's addressing must be one of the CL_ADDRESS_ constants");
  }
}

}  // namespace

struct Spec::State {
  enum class Section { kTop, kVariant, kReference };

  std::string expand(const std::string& source, const std::string& label) const {
    if (source.empty()) return source;
    const v1::Backend backend = definition.spec.backend();
    const std::string file = label + (backend == v1::CUDA ? ".cu" : ".cl");
    return client::at_boundary(
        [&] { return kernels::expand_includes(source, file, include_folders, backend); });
  }

  v1::Variant& variant(const char* call) {
    if (section == Section::kReference) {
      refuse(fmt::format("a reference has no {}: call that before reference()", call));
    }
    return section == Section::kTop ? top : *definition.spec.mutable_variants()->rbegin();
  }

  Records<v1::Argument>& arguments() {
    if (section == Section::kTop) return *definition.spec.mutable_arguments();
    if (section == Section::kVariant) return *variant("argument").mutable_arguments();
    return *definition.spec.mutable_reference()->mutable_arguments();
  }

  v1::Argument& add_argument(const std::string& name, v1::Argument::Kind kind,
                             const std::string& type) {
    v1::Argument& argument = put(arguments(), name);
    argument.set_kind(kind);
    argument.set_type(type);
    last_argument = name;
    return argument;
  }

  v1::Argument& last(const char* call) {
    Records<v1::Argument>& all = arguments();
    const auto found = std::ranges::find(all, last_argument, &v1::Argument::name);
    if (found != all.end()) return *found;
    refuse(fmt::format("{}() must follow the argument that it is about", call));
  }

  v1::Launch& add_launch(const std::string& kernel, const std::vector<std::string>& names,
                         const Expression& when) {
    Records<v1::Launch>& launches = section == Section::kReference
                                        ? *definition.spec.mutable_reference()->mutable_launches()
                                        : *variant("launch").mutable_launches();
    if (std::exchange(launches_are_inherited, false)) launches.Clear();
    v1::Launch& record = *launches.Add();
    record.set_kernel(kernel);
    record.mutable_arguments()->Add(names.begin(), names.end());
    record.set_when(when.str());
    return record;
  }

  v1::Fill fill(const Fill& data, v1::Argument::Kind kind) {
    return client::at_boundary([&] { return client::to_record(data, kind, definition.blobs); });
  }

  v1::Argument& add_memory(const std::string& name, v1::Argument::Kind kind,
                           const std::string& type, const MemoryOptions& options) {
    v1::Argument& argument = add_argument(name, kind, type);
    argument.set_access(to_record(options.access));
    if (options.fill) *argument.mutable_fill() = fill(*options.fill, kind);
    if (options.expected) *argument.mutable_expected() = fill(*options.expected, kind);
    v1::Tolerance tolerance;
    tolerance.set_absolute(options.tolerance.absolute.str());
    tolerance.set_relative(options.tolerance.relative.str());
    tolerance.set_total(options.tolerance.total.str());
    if (tolerance.ByteSizeLong() > 0) *argument.mutable_tolerance() = tolerance;
    return argument;
  }

  void add_definition(const std::string& name, const Expression& expression, bool is_macro) {
    v1::Definition& entry = put(*variant("let or define").mutable_definitions(), name);
    entry.set_expression(expression.str());
    entry.set_is_macro(is_macro);
  }

  void begin(Section next) {
    section = next;
    launches_are_inherited = next == Section::kVariant;
    last_argument.clear();
  }

  std::vector<std::filesystem::path> include_folders;
  client::Definition definition;
  // What each variant starts from. In a spec that names none, it is the only one.
  v1::Variant top;
  Section section = Section::kTop;
  bool launches_are_inherited = false;
  std::string last_argument;
};

Spec::Spec(const std::string& source, std::vector<std::filesystem::path> include_folders)
    : state_(std::make_unique<State>(State{.include_folders = std::move(include_folders)})) {
  state_->definition.spec.set_source(state_->expand(source, "source"));
}

Spec Spec::cuda(const std::string& source, std::vector<std::filesystem::path> include_folders) {
  Spec spec("", std::move(include_folders));
  spec.state_->definition.spec.set_backend(v1::CUDA);
  spec.state_->definition.spec.set_source(spec.state_->expand(source, "source"));
  return spec;
}

Spec::Spec(const Spec& other) : state_(std::make_unique<State>(*other.state_)) {}

Spec& Spec::operator=(const Spec& other) {
  if (this != &other) *state_ = *other.state_;
  return *this;
}

Spec::~Spec() = default;

Spec& Spec::name(const std::string& name) {
  state_->definition.spec.set_name(name);
  return *this;
}

Spec& Spec::build_option(const std::string& option) {
  state_->definition.spec.add_build_options(option);
  return *this;
}

Spec& Spec::all_configs_correct() {
  state_->definition.spec.set_all_configs_correct(true);
  return *this;
}

Spec& Spec::size(const std::string& name, const Expression& default_value,
                 const Expression& minimum, const Expression& maximum) {
  v1::ProblemKey& key = put(*state_->definition.spec.mutable_problem(), name);
  key.set_default_value(default_value.str());
  key.set_minimum(minimum.str());
  key.set_maximum(maximum.str());
  return *this;
}

Spec& Spec::option(const std::string& name, const std::vector<Value>& choices) {
  if (choices.empty()) refuse(fmt::format("the option '{}' needs at least one choice", name));
  v1::ProblemKey& key = put(*state_->definition.spec.mutable_problem(), name);
  key.set_default_value(client::to_internal(choices.front()).repr());
  for (const Value& choice : choices) *key.add_choices() = to_record(choice);
  return *this;
}

Spec& Spec::require(const std::string& condition, const std::string& message) {
  v1::Requirement& requirement = *state_->definition.spec.add_requirements();
  requirement.set_condition(condition);
  requirement.set_message(message);
  return *this;
}

Spec& Spec::parameter(const std::string& name, const std::vector<Value>& values,
                      const std::optional<Value>& default_value) {
  if (values.empty()) refuse(fmt::format("the parameter '{}' needs at least one value", name));
  v1::Parameter& parameter = put(*state_->variant("parameter").mutable_parameters(), name);
  for (const Value& value : values) *parameter.add_values() = to_record(value);
  *parameter.mutable_default_value() = to_record(default_value.value_or(values.front()));
  return *this;
}

Spec& Spec::condition(const std::string& expression) {
  state_->variant("condition").add_conditions(expression);
  return *this;
}

Spec& Spec::group(const std::vector<std::string>& parameters) {
  state_->variant("group").add_groups()->mutable_names()->Add(parameters.begin(), parameters.end());
  return *this;
}

Spec& Spec::let(const std::string& name, const Expression& expression) {
  state_->add_definition(name, expression, /*is_macro=*/false);
  return *this;
}

Spec& Spec::define(const std::string& name, const Expression& expression) {
  state_->add_definition(name, expression, /*is_macro=*/true);
  return *this;
}

Spec& Spec::hint(const std::string& name, const Expression& expression) {
  const google::protobuf::Descriptor& hints = *v1::Hints::descriptor();
  const auto* field = hints.FindFieldByName(name);
  if (field == nullptr) {
    std::vector<std::string> known(hints.field_count());
    for (int i = 0; i < hints.field_count(); ++i) known[i] = hints.field(i)->name();
    refuse(fmt::format("unknown hint '{}': {}", name, kernels::suggest_spelling(name, known)));
  }
  v1::Hints::GetReflection()->SetString(state_->variant("hint").mutable_hints(), field,
                                        expression.str());
  return *this;
}

Spec& Spec::launch(const Launch& launch) {
  v1::Launch& record = state_->add_launch(launch.kernel, launch.arguments, launch.when);
  for (const Expression& size : launch.global) record.add_global(size.str());
  for (const Expression& size : launch.local) record.add_local(size.str());
  return *this;
}

Spec& Spec::cuda_launch(const CudaLaunch& launch) {
  if (state_->definition.spec.backend() != v1::CUDA) {
    refuse("cuda_launch() is for a spec that Spec::cuda() made");
  }
  if (launch.grid.empty() || launch.block.empty()) {
    refuse(fmt::format("the launch of '{}' needs a grid and a block", launch.kernel));
  }
  v1::Launch& record = state_->add_launch(launch.kernel, launch.arguments, launch.when);
  // As in a dim3, a dimension that only one of the two has is 1 in the other.
  for (size_t i = 0; i < std::max(launch.grid.size(), launch.block.size()); ++i) {
    const std::string blocks = i < launch.grid.size() ? launch.grid[i].str() : "1";
    const std::string threads = i < launch.block.size() ? launch.block[i].str() : "1";
    record.add_global(fmt::format("({}) * ({})", blocks, threads));
    record.add_local(threads);
  }
  record.set_shared_bytes(launch.shared_bytes.str());
  for (const Expression& size : launch.cluster) record.add_cluster(size.str());
  record.set_cooperative(launch.cooperative);
  return *this;
}

Spec& Spec::scalar(const std::string& name, const std::string& type, const Expression& value) {
  state_->add_argument(name, v1::Argument::SCALAR, type)
      .mutable_fill()
      ->set_expression(value.str());
  return *this;
}

Spec& Spec::scalar(const std::string& name, Bytes value) {
  *state_->add_argument(name, v1::Argument::SCALAR, "bytes").mutable_fill() =
      state_->fill(value, v1::Argument::SCALAR);
  return *this;
}

Spec& Spec::buffer(const std::string& name, const std::string& type, const Expression& elements,
                   const MemoryOptions& options) {
  state_->add_memory(name, v1::Argument::BUFFER, type, options).add_size(elements.str());
  return *this;
}

Spec& Spec::image(const std::string& name, const std::string& type, const Expression& width,
                  const Expression& height, const MemoryOptions& options) {
  v1::Argument& image = state_->add_memory(name, v1::Argument::IMAGE, type, options);
  image.add_size(width.str());
  image.add_size(height.str());
  return *this;
}

Spec& Spec::local(const std::string& name, const std::string& type, const Expression& elements) {
  state_->add_argument(name, v1::Argument::LOCAL, type).add_size(elements.str());
  return *this;
}

Spec& Spec::sampler(const std::string& name, const SamplerOptions& options) {
  v1::Sampler& sampler = *state_->add_argument(name, v1::Argument::SAMPLER, "").mutable_sampler();
  sampler.set_addressing(to_addressing(options.addressing));
  sampler.set_linear(options.filter == CL_FILTER_LINEAR);
  sampler.set_normalized(options.normalized);
  return *this;
}

Spec& Spec::when(const std::string& condition) {
  state_->last("when").set_when(condition);
  return *this;
}

Spec& Spec::symbol(const std::string& variable) {
  state_->last("symbol").set_symbol(variable);
  return *this;
}

Spec& Spec::variant(const std::string& name, const std::string& source,
                    const std::string& extends) {
  Records<v1::Variant>& variants = *state_->definition.spec.mutable_variants();
  if (name.empty() || std::ranges::count(variants, name, &v1::Variant::name) > 0) {
    refuse(fmt::format("each variant needs a name of its own, not '{}'", name));
  }
  const auto parent = std::ranges::find(variants, extends, &v1::Variant::name);
  if (!extends.empty() && parent == variants.end()) {
    refuse(fmt::format("the variant '{}' extends '{}', which must come before it", name, extends));
  }
  v1::Variant variant = extends.empty() ? state_->top : *parent;
  variant.set_name(name);
  if (!source.empty()) variant.mutable_source()->append("\n" + state_->expand(source, name));
  variants.Add(std::move(variant));
  state_->begin(State::Section::kVariant);
  return *this;
}

Spec& Spec::reference(const std::string& source) {
  state_->definition.spec.mutable_reference()->set_source(state_->expand(source, "reference"));
  state_->begin(State::Section::kReference);
  return *this;
}

client::Definition Spec::finish() const {
  client::Definition definition = state_->definition;
  v1::Spec& spec = definition.spec;
  if (spec.variants().empty()) *spec.add_variants() = state_->top;
  for (v1::Variant& variant : *spec.mutable_variants()) {
    if (variant.launches().empty()) refuse("the spec has nothing to run: call launch()");
  }
  kernels::complete_launches(spec);
  if (spec.name().empty()) {
    // Less any template arguments and namespaces.
    const std::string& kernel = spec.variants(0).launches(0).kernel();
    const std::string name = kernel.substr(0, kernel.find_first_of(" <"));
    spec.set_name(name.substr(name.rfind(':') + 1));
  }
  return definition;
}

}  // namespace shortlist
