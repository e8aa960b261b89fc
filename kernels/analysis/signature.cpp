#include "kernels/analysis/signature.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>

#include "kernels/analysis/parser/analysis_error.h"
#include "kernels/analysis/parser/predefined.h"
#include "kernels/analysis/plan_source.h"
#include "kernels/analysis/pointer_alignment.h"
#include "kernels/base/error.h"
#include "kernels/expression/element_type.h"

namespace shortlist::kernels {
namespace {

using analysis::AddressSpace;
using analysis::AnalysisError;
using analysis::Function;
using analysis::Macros;
using analysis::Program;
using analysis::Type;
using v1::Argument;

// In bytes. It is all that a `double4` needs there.
constexpr uint32_t kWidestCudaAccess = 16;

// Null unless it takes the launch's number of arguments.
const Function* kernel_of(const Program& program, const v1::Plan& plan,
                          const v1::PlanLaunch& launch) {
  const Function* found = analysis::find_kernel(program, plan, launch);
  return found != nullptr && std::ssize(found->parameters) == launch.arguments_size() ? found
                                                                                      : nullptr;
}

// The text up to where its first parenthesis closes.
std::string_view through_brackets(std::string_view text) {
  int depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '(') ++depth;
    if (text[i] == ')' && --depth == 0) return text.substr(0, i);
  }
  return text;
}

// Whether an attribute that the parser drops, with one of these words, may be part of a type. One
// on a local array is not.
bool has_type_attribute(std::string_view source, std::initializer_list<std::string_view> words) {
  // Any word of a real attribute is nearer than this, and no source makes the search quadratic.
  constexpr size_t kReach = 200;
  constexpr std::string_view kKeyword = "__attribute";
  for (size_t at = source.find(kKeyword); at != std::string_view::npos;
       at = source.find(kKeyword, at + 1)) {
    std::string_view before = source.substr(at - std::min(at, kReach), std::min(at, kReach));
    before.remove_prefix(before.find_last_of(";{}\n") + 1);
    if (boost::contains(before, "local ") && before.ends_with("] ")) continue;
    const std::string_view attribute = through_brackets(source.substr(at, kReach));
    if (std::ranges::any_of(words, [&](auto word) { return boost::contains(attribute, word); })) {
      return true;
    }
  }
  return false;
}

size_t bytes_of(const Type& number) { return number.bytes(); }

// Without its padding, and with one element for each array, whose length may be a macro's.
size_t least_bytes(const Type& type, int depth = 0) {
  // The parsers take a struct that holds itself.
  const analysis::Nesting nesting(depth);
  if (type.is_number()) return bytes_of(type);
  if (type.kind == Type::Kind::kArray) return least_bytes(*type.element, depth);
  size_t bytes = 0;
  for (const Type::Field& field : type.fields) {
    bytes = type.is_union ? std::max(bytes, least_bytes(*field.type, depth))
                          : bytes + least_bytes(*field.type, depth);
  }
  return bytes;
}

// Whether a kernel that declares one number makes sense of the other's bits.
bool is_readable_as(const ElementType& given, const Type& declared) {
  constexpr size_t kHalfBytes = 2;
  const bool is_float = given.kind == ElementType::Kind::kFloat;
  const size_t width = declared.component_bytes;
  if (declared.kind == Type::Kind::kFloat) {
    if (is_float && given.is_bfloat != declared.name.starts_with("__nv_bfloat16")) return false;
    // Hosts have no half, and keep its bits in a short.
    return given.component_bytes == width && (is_float || width == kHalfBytes);
  }
  if (is_float) {
    return given.component_bytes == kHalfBytes &&
           (width == kHalfBytes || (width > kHalfBytes && !declared.is_signed));
  }
  // Small numbers and bit sets are packed into wider words. An int for a long is a slip.
  const bool is_bits = given.kind == ElementType::Kind::kUnsigned && !declared.is_signed;
  const bool is_packed = given.component_bytes < width && (given.component_bytes < 4 || is_bits);
  return given.component_bytes == width || given.bytes() == bytes_of(declared) || is_packed ||
         width == 1;
}

bool suits_scalar(const v1::PlanArgument& argument, const ElementType& given, const Type& type) {
  // That is how OpenCL takes a null pointer.
  if (type.kind == Type::Kind::kPointer) return argument.value() == std::string(8, '\0');
  if (!type.is_number()) {
    return type.kind == Type::Kind::kStruct && argument.value().size() >= least_bytes(type);
  }
  return argument.value().size() == bytes_of(type) &&
         (given.kind == ElementType::Kind::kBytes || is_readable_as(given, type));
}

const Type& innermost(const Type& type) {
  const Type* element = &type;
  while (element->is_address()) element = element->element;
  return *element;
}

bool suits_buffer(const v1::PlanArgument& argument, const ElementType& given, const Type& type) {
  if (type.kind != Type::Kind::kPointer || type.space == AddressSpace::kLocal) return false;
  const Type& element = innermost(type);
  return argument.access() == Argument::SCRATCH || given.kind == ElementType::Kind::kBytes ||
         !element.is_number() || bytes_of(element) == 1 || is_readable_as(given, element);
}

bool suits_local(const ElementType& given, const Type& type) {
  // The parser loses an address space that is in the element's typedef.
  if (type.kind != Type::Kind::kPointer ||
      (type.space != AddressSpace::kLocal && type.space != AddressSpace::kPrivate)) {
    return false;
  }
  // It has no contents, so its type matters only where that makes it too short.
  const Type& element = innermost(type);
  return given.component_bytes == 1 || !element.is_number() ||
         given.bytes() >= static_cast<size_t>(element.component_bytes);
}

// CUDA passes as many bytes as a parameter has, whatever they are.
bool suits_only_cuda(const v1::PlanArgument& argument, const ElementType& given, const Type& type) {
  const bool is_integer = type.kind == Type::Kind::kInteger && type.lanes == 1;
  if (argument.kind() == Argument::BUFFER) {
    // The widest vectors are the way to move anything quickly.
    const bool moves_bytes = type.is_address() && innermost(type).lanes == 4 &&
                             bytes_of(innermost(type)) == kWidestCudaAccess;
    return moves_bytes || type.kind == Type::Kind::kStruct ||
           (is_integer && bytes_of(type) == sizeof(void*));
  }
  // An int for a bool, say.
  return is_integer && given.kind != ElementType::Kind::kFloat && given.components == 1 &&
         argument.value().size() >= bytes_of(type);
}

bool suits(const v1::PlanArgument& argument, const Type& type, v1::Backend backend) {
  if (type.kind == Type::Kind::kOpaque) return true;
  const ElementType given = parse_type(argument.type()).value_or(ElementType());
  if (backend == v1::CUDA && suits_only_cuda(argument, given, type)) return true;
  switch (argument.kind()) {
    case Argument::SCALAR:
      return suits_scalar(argument, given, type);
    case Argument::BUFFER:
      return suits_buffer(argument, given, type);
    case Argument::LOCAL:
      return suits_local(given, type);
    case Argument::IMAGE:
      return type.kind == Type::Kind::kImage;
    default:
      return type.kind == Type::Kind::kSampler;
  }
}

std::string describe(const Type& type) {
  const Type& element = innermost(type);
  std::string name = element.kind == Type::Kind::kStruct ? "struct" : element.name;
  if (type.kind == Type::Kind::kStruct)
    return fmt::format("struct of {} bytes or more", least_bytes(type));
  if (!type.is_address()) return name;
  return (type.space == AddressSpace::kLocal ? "__local " : "") + name + "*";
}

std::string describe(const v1::PlanArgument& argument) {
  switch (argument.kind()) {
    case Argument::SCALAR:
      return argument.type() == "bytes"
                 ? fmt::format("a scalar of {} bytes", argument.value().size())
                 : "a scalar of type " + argument.type();
    case Argument::BUFFER:
      return "a buffer of " + argument.type();
    case Argument::LOCAL:
      return "local memory of " + argument.type();
    case Argument::IMAGE:
      return "an image of " + argument.type();
    default:
      return "a sampler";
  }
}

// Empty if there is none.
std::string first_mismatch(const v1::Plan& plan, const Program& program) {
  for (const v1::PlanLaunch& launch : plan.launches()) {
    const Function* kernel = kernel_of(program, plan, launch);
    for (int i = 0; kernel != nullptr && i < launch.arguments_size(); ++i) {
      const v1::PlanArgument& argument = plan.arguments(launch.arguments(i));
      const analysis::Variable& parameter = program.variables[kernel->parameters[i]];
      if (suits(argument, *parameter.type, plan.program().backend())) continue;
      const bool may_be_meant = argument.kind() == Argument::BUFFER &&
                                parameter.type->is_address() &&
                                parameter.type->space != AddressSpace::kLocal;
      return fmt::format(
          "the argument '{}' is {}, but the kernel '{}' declares `{} {}` in its place: "
          "correct its type or the order of the arguments{}",
          argument.name(), describe(argument), launch.kernel(), describe(*parameter.type),
          parameter.name,
          may_be_meant ? ", or give it the type \"bytes\" if its bits are reinterpreted" : "");
    }
  }
  return {};
}

// With the names that the source tests and that a driver may define, such as cl_khr_fp16.
Macros with_drivers_macros(const std::string& source, Macros macros) {
  const analysis::Preprocessed read = preprocess(analysis::LexedSource(source), macros);
  const Macros known = analysis::predefined_macros(/*has_double=*/true, /*has_images=*/true);
  for (const std::string& name : read.tested) {
    if (read.fallbacks.contains(name) || known.contains(name)) continue;
    if (name.starts_with('_') || boost::istarts_with(name, "cl_")) macros.emplace(name, "1");
  }
  return macros;
}

// By the plan's arguments. Throws AnalysisError.
std::vector<uint32_t> find_alignments(const v1::Plan& plan, const v1::Device& device) {
  const std::string& source = plan.program().source();
  const Macros macros = analysis::macros_of(plan, device);
  const auto program = analysis::cache_for(plan.program().backend(), device).parse(source, macros);
  if (!program->is_portable || has_type_attribute(source, {"aligned", "packed", "vector_"}) ||
      boost::contains(source, "vloada_") || boost::contains(source, "vstorea_") ||
      boost::contains(source, "assume_aligned")) {
    throw AnalysisError("the compiler may see alignments that the parser does not");
  }
  std::vector<uint32_t> alignments(plan.arguments_size(), 1);
  std::map<const Function*, std::vector<uint32_t>> by_kernel;
  for (const v1::PlanLaunch& launch : plan.launches()) {
    const Function* kernel = kernel_of(*program, plan, launch);
    if (kernel == nullptr) throw AnalysisError("no kernel suits the launch of " + launch.kernel());
    std::vector<uint32_t>& needed = by_kernel[kernel];
    if (needed.empty()) needed = analysis::pointer_alignments(*program, *kernel, macros);
    for (int i = 0; i < launch.arguments_size(); ++i) {
      uint32_t& bytes = alignments[launch.arguments(i)];
      bytes = bytes == 0 || needed[i] == 0 ? 0 : std::max(bytes, needed[i]);
      if (plan.program().backend() == v1::CUDA) bytes = std::min(bytes, kWidestCudaAccess);
    }
  }
  return alignments;
}

}  // namespace

void check_argument_types(const v1::Plan& plan, const v1::Device& device) {
  const std::string& source = plan.program().source();
  analysis::ParseCache& cache = analysis::cache_for(plan.program().backend(), device);
  try {
    const Macros macros = analysis::macros_of(plan, device);
    const auto program = cache.parse(source, macros);
    const std::string mismatch = first_mismatch(plan, *program);
    if (mismatch.empty() || has_type_attribute(source, {"vector_"})) return;
    // What the toolkit's headers define cannot be guessed.
    if (!program->is_portable && plan.program().backend() == v1::CUDA) return;
    if (program->is_portable ||
        !first_mismatch(plan, *cache.parse(source, with_drivers_macros(source, macros))).empty()) {
      throw BadInput(mismatch);
    }
  } catch (const AnalysisError&) {
    return;
  }
}

void set_alignments(v1::Plan& plan, const v1::Device& device) {
  std::vector<uint32_t> alignments;
  try {
    alignments = find_alignments(plan, device);
  } catch (const AnalysisError&) {
    alignments.assign(plan.arguments_size(), 0);
  }
  for (int i = 0; i < plan.arguments_size(); ++i) {
    v1::PlanArgument& argument = *plan.mutable_arguments(i);
    if (argument.kind() == Argument::BUFFER) argument.set_alignment_bytes(alignments[i]);
  }
}

}  // namespace shortlist::kernels
