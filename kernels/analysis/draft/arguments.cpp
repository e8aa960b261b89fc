#include "kernels/analysis/draft/arguments.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/erase.hpp>

#include "kernels/analysis/draft/naming.h"
#include "kernels/base/error.h"

namespace shortlist::kernels::analysis {
namespace {

// One kernel's parameter.
struct Binding {
  const Survey::Kernel* kernel;
  const Survey::Parameter* parameter;
  const InferredLaunch* launch;

  const Type& type() const { return *parameter->type; }
  bool is_local() const { return type().is_address() && type().space == AddressSpace::kLocal; }

  InferredLaunch::Use inferred() const {
    const auto found = launch->uses.find(parameter->name);
    return found != launch->uses.end()
               ? found->second
               : InferredLaunch::Use{.elements = launch->dimensions[0].size};
  }

  BufferUse use() const {
    const auto found = kernel->evidence.buffers.find(parameter->name);
    BufferUse result = found != kernel->evidence.buffers.end() ? found->second : BufferUse();
    if (!kernel->evidence.failure.empty() && !type().read_only)
      result.is_read = result.is_written = result.is_unbounded = true;
    return result;
  }
};

// Parameters of several kernels are one argument if their names and these are the same.
std::string kind_of(const Binding& binding) {
  const Type& type = binding.type();
  if (binding.is_local()) return binding.kernel->name;
  return type.is_address() ? '*' + with_lanes(type.element, 1)->name : type.name;
}

DraftedArgument scalar(const Binding& binding, bool is_problem_key) {
  constexpr double kLargestStruct = 4096;
  const Type& type = binding.type();
  const std::string& name = binding.parameter->name;
  if (!type.is_number()) {
    const double bytes = std::min(binding.inferred().element_bytes, kLargestStruct);
    return {.keys = fmt::format(R"(type = "bytes", hex = "{}")",
                                std::string(2 * static_cast<size_t>(bytes), '0')),
            .doubt = "the struct's bytes"};
  }
  if (is_problem_key) return {.keys = fmt::format(R"(type = "{}", value = "{}")", type.name, name)};
  return {.keys = fmt::format(R"(type = "{}", value = {})", type.name,
                              type.kind == Type::Kind::kFloat ? "1.0"
                              : mentions(name, "ff")          ? "0"
                                                              : "1"),
          .doubt = "the value"};
}

// The text of an index's limit, with the work-group's size in place of get_local_size().
std::optional<std::string> length_for(Polynomial last, const Survey::Kernel& kernel) {
  for (size_t axis = 0; axis < kernel.evidence.axes.size(); ++axis) {
    const Polynomial name(local_size_name(axis));
    const Polynomial size = axis < kernel.group.size() ? kernel.group[axis].size : Polynomial(1);
    last = last + last.coefficient(local_size_name(axis)) * (size - name);
  }
  const std::string text = (last + Polynomial(1)).text();
  return text.find('#') == std::string::npos ? std::optional(text) : std::nullopt;
}

DraftedArgument local_memory(const Binding& binding) {
  // More would not be read.
  constexpr size_t kMaxLengths = 4;
  const Type* element = binding.type().element;
  for (const Type* type : binding.parameter->types) {
    if (type->is_address() && type->element->lanes > element->lanes) element = type->element;
  }
  BufferUse use = binding.use();
  std::set<std::string> lengths;
  for (const Polynomial& last : use.last_indexes) {
    const std::optional<std::string> length = length_for(last, *binding.kernel);
    use.is_unbounded |= !length;
    if (length && *length != "1") lengths.insert(*length);
  }
  if (lengths.size() > kMaxLengths) {
    use.is_unbounded = true;
    lengths.clear();
  }
  if (use.is_unbounded || lengths.empty()) {
    Polynomial work_items(1);
    for (const GroupSize& axis : binding.kernel->group) work_items = work_items * axis.size;
    lengths.insert(work_items.text());
  }
  std::string length =
      lengths.size() == 1 ? *lengths.begin() : fmt::format("max({})", fmt::join(lengths, ", "));
  if (!element->is_number())
    length = fmt::format("{} * ({})", binding.inferred().element_bytes, length);
  return {.keys = fmt::format(R"(type = "{}", local = "{}")",
                              element->is_number() ? element->name : "bytes", length),
          .doubt = use.is_unbounded ? "the code shows no limit, so the size is a guess" : ""};
}

// Adds `access`, and a fill where the default one will not do.
void add_access(const std::vector<Binding>& bindings, bool may_fill, DraftedArgument& argument) {
  const auto is_changed = [](const Binding& each) {
    return each.use().is_written || each.use().is_updated_atomically;
  };
  const auto first = std::ranges::find_if(
      bindings, [&](const Binding& each) { return each.use().is_read || is_changed(each); });
  const auto last = std::ranges::find_if(bindings.rbegin(), bindings.rend(), is_changed);
  if (last == bindings.rend()) {
    const bool holds_indexes = std::ranges::any_of(bindings, [](const Binding& each) {
      const Type& type = each.type();
      return each.inferred().holds_indexes && type.is_address() &&
             type.element->kind == Type::Kind::kInteger;
    });
    if (!holds_indexes) return;
    argument.keys += ", value = 0";
    argument.doubt = "it holds indexes, so give it real ones";
    return;
  }
  const BufferUse use = first->use();
  const bool is_passed_on =
      std::any_of(bindings.rbegin(), last, [](const Binding& each) { return each.use().is_read; });
  if (is_passed_on && !use.is_read) {
    argument.keys += R"(, access = "scratch")";
    argument.doubt = "it seems only to pass from one kernel to the next, so it is not verified";
  } else {
    // Another config may take another branch, in which a later kernel is the first to read it.
    const bool is_read = use.is_read || (last->use().is_read && !use.is_updated_atomically);
    argument.keys += is_read ? R"(, access = "in_out")" : R"(, access = "out")";
    if (last->inferred().is_shared) argument.doubt = "it must not depend on the parameters";
  }
  if (use.is_updated_atomically && may_fill) {
    argument.keys += ", value = 0";
    argument.doubt = "it is updated atomically, so its first value counts";
  }
}

DraftedArgument buffer(const std::vector<Binding>& bindings) {
  const Binding& first = bindings[0];
  const Type* declared = first.type().element;
  const Type* element = declared;
  // Where the width of its vectors varies, it is counted in their scalars.
  for (const Binding& binding : bindings) {
    for (const Type* type : binding.parameter->types) {
      if (type->is_address() && type->element->lanes != declared->lanes)
        element = with_lanes(declared, 1);
    }
  }
  const InferredLaunch::Use use = first.inferred();
  const double scale = element->is_number() ? static_cast<double>(declared->lanes) / element->lanes
                                            : use.element_bytes;
  DraftedArgument argument{.keys = fmt::format(R"(type = "{}", size = "{}{}")",
                                               element->is_number() ? element->name : "bytes",
                                               scale == 1 ? "" : fmt::format("{} * ", scale),
                                               use.elements)};
  add_access(bindings, element->is_number(), argument);
  if (!element->is_number()) {
    argument.keys += ", value = 0";
    argument.doubt = "give it real contents";
  }
  return argument;
}

DraftedArgument image(const std::vector<Binding>& bindings) {
  const Binding& first = bindings[0];
  if (first.type().name != "image2d_t") {
    throw BadInput(fmt::format("{} is an {}, and the only images in a spec are image2d_t",
                               first.parameter->name, first.type().name));
  }
  const auto& dimensions = first.launch->dimensions;
  DraftedArgument argument{.keys = fmt::format(R"(type = "float4", image = ["{}", "{}"])",
                                               dimensions[0].size,
                                               dimensions.size() > 1 ? dimensions[1].size : "1")};
  add_access(bindings, /*may_fill=*/false, argument);
  argument.doubt = "the pixel's type";
  return argument;
}

DraftedArgument describe(const std::vector<Binding>& bindings) {
  const Binding& first = bindings[0];
  switch (first.type().kind) {
    case Type::Kind::kPointer:
      return first.is_local() ? local_memory(first) : buffer(bindings);
    case Type::Kind::kImage:
      return image(bindings);
    case Type::Kind::kSampler:
      return {
          .keys =
              R"(sampler = { addressing = "clamp_to_edge", filter = "nearest", normalized = false })",
          .doubt = "the modes"};
    default:
      return scalar(first, std::ranges::any_of(bindings, [](const Binding& each) {
                      return std::ranges::count(each.launch->problem, each.parameter->name,
                                                &InferredLaunch::Size::name) > 0;
                    }));
  }
}

}  // namespace

DraftedArguments draft_arguments(const Survey& survey,
                                 const std::vector<InferredLaunch>& launches) {
  DraftedArguments drafted;
  std::vector<std::string> order;
  std::map<std::string, std::vector<Binding>> bindings;
  for (size_t i = 0; i < launches.size(); ++i) {
    const Survey::Kernel& kernel = survey.kernels[i];
    std::vector<std::string>& passed = drafted.passed.emplace_back();
    for (const Survey::Parameter& parameter : kernel.parameters) {
      const Binding binding{&kernel, &parameter, &launches[i]};
      std::string name = parameter.name;
      while (bindings.contains(name) && kind_of(bindings[name][0]) != kind_of(binding))
        name.insert(0, short_name(kernel.name) + '_');
      if (!bindings.contains(name)) order.push_back(name);
      bindings[name].push_back(binding);
      passed.push_back(name);
    }
  }
  for (const std::string& name : order) {
    DraftedArgument& argument = drafted.all.emplace_back(describe(bindings[name]));
    argument.name = name;
    // Specs call CUDA's `__nv_bfloat16` by the rest of its name.
    boost::erase_first(argument.keys, "__nv_");
    const std::string& when = bindings[name][0].parameter->when;
    if (!when.empty()) argument.keys += fmt::format(R"(, when = "{}")", when);
  }
  return drafted;
}

}  // namespace shortlist::kernels::analysis
