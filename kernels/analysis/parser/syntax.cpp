#include "kernels/analysis/parser/syntax.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <functional>
#include <map>
#include <utility>

#include "kernels/analysis/parser/lexer.h"

namespace shortlist::kernels::analysis {
namespace {

using Types = std::map<std::string, Type, std::less<>>;

void add_numbers(Types& types, const std::string& name, Type::Kind kind, int bytes) {
  const Type* scalar = &types[name];
  for (const int lanes : {1, 2, 3, 4, 8, 16}) {
    const std::string full = lanes == 1 ? name : name + std::to_string(lanes);
    types[full] = {.kind = kind,
                   .name = full,
                   .component_bytes = bytes,
                   .lanes = lanes,
                   .is_signed = name[0] != 'u',
                   .element = scalar};
  }
}

Types make_types() {
  Types types;
  int bytes = 1;
  for (const std::string name : {"char", "short", "int", "long"}) {
    add_numbers(types, name, Type::Kind::kInteger, bytes);
    add_numbers(types, 'u' + name, Type::Kind::kInteger, bytes);
    bytes *= 2;
  }
  add_numbers(types, "half", Type::Kind::kFloat, 2);
  add_numbers(types, "float", Type::Kind::kFloat, 4);
  add_numbers(types, "double", Type::Kind::kFloat, 8);
  // CUDA's, by names that no OpenCL source uses.
  add_numbers(types, "__nv_bfloat16", Type::Kind::kFloat, 2);
  for (const std::string name :
       {"char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "float", "double"}) {
    Type& packed = types["__packed_" + name + '3'] = types[name + '3'];
    packed.is_packed = true;
  }
  for (const std::string name : {"int", "uint", "long", "ulong", "float", "double"}) {
    types["atomic_" + name] = types[name];
  }
  for (const char* name : {"size_t", "uintptr_t"}) types[name] = types["ulong"];
  for (const char* name : {"ptrdiff_t", "intptr_t"}) types[name] = types["long"];
  types["bool"] = types["uchar"];
  for (const char* name : {"image1d_t", "image1d_array_t", "image1d_buffer_t", "image2d_t",
                           "image2d_array_t", "image2d_depth_t", "image3d_t"}) {
    types[name] = {.kind = Type::Kind::kImage, .name = name};
  }
  types["sampler_t"] = {.kind = Type::Kind::kSampler, .name = "sampler_t"};
  for (const char* name : {"void", "event_t", "cl_mem_fence_flags", "memory_order", "memory_scope",
                           "atomic_flag", "queue_t"}) {
    types[name] = {.name = name, .component_bytes = 1};
  }
  return types;
}

// Reads the lanes of "vload4" or "vstore_half2_rte", from after the verb.
Builtin vector_access(Builtin::Kind kind, std::string_view rest) {
  int lanes = 1;
  const size_t digits = std::min(rest.find_first_of("123456789"), rest.size());
  std::from_chars(rest.data() + digits, rest.data() + rest.size(), lanes);
  return {kind, std::clamp(lanes, 1, 16)};
}

}  // namespace

const Type* built_in_type(std::string_view name) {
  static const Types types = make_types();
  const auto found = types.find(name);
  return found == types.end() ? nullptr : &found->second;
}

const Type* int_type() {
  static const Type* const type = built_in_type("int");
  return type;
}

const Type* with_lanes(const Type* type, int lanes) {
  if (!type->is_number() || type->lanes == lanes) return type;
  if (lanes == 1) return type->element;
  const Type* vector = built_in_type(type->element->name + std::to_string(lanes));
  return vector != nullptr ? vector : type;
}

std::optional<Number> parse_number(std::string_view text) {
  const double sign = text.starts_with('-') ? -1 : 1;
  if (sign < 0) text.remove_prefix(1);
  if (text.find_first_of("0123456789.") != 0) return std::nullopt;
  const bool hex = text.starts_with("0x") || text.starts_with("0X");
  if (hex) text.remove_prefix(2);
  const char* const end = text.data() + text.size();

  if (text.find_first_of(hex ? "pP" : ".eE") != std::string_view::npos) {
    double value = 0;
    const auto format = hex ? std::chars_format::hex : std::chars_format::general;
    const char* const stop = std::from_chars(text.begin(), end, value, format).ptr;
    if (stop == text.data() || end - stop > 1) return std::nullopt;
    const int suffix = stop == end ? 'l' : std::tolower(static_cast<unsigned char>(*stop));
    if (suffix != 'f' && suffix != 'h' && suffix != 'l') return std::nullopt;
    return Number{sign * value, built_in_type(suffix == 'l' ? "double" : "float")};
  }
  uint64_t value = 0;
  const int base = hex ? 16 : text.starts_with('0') ? 8 : 10;
  const auto [stop, error] = std::from_chars(text.begin(), end, value, base);
  const std::string_view suffix(stop, end);
  if (error != std::errc() || suffix.find_first_not_of("uUlL") != std::string_view::npos) {
    return std::nullopt;
  }
  const bool wide = value > UINT32_MAX || suffix.find_first_of("lL") != std::string_view::npos;
  return Number{sign * static_cast<double>(value), wide ? built_in_type("long") : int_type()};
}

Builtin classify_builtin(std::string_view name) {
  using enum Builtin::Kind;
  static constexpr std::array<std::pair<Builtin::Kind, std::string_view>, 21> kNames{{
      {kGlobalId, " get_global_id "},
      {kLocalId, " get_local_id "},
      {kGroupId, " get_group_id "},
      {kGlobalSize, " get_global_size "},
      {kLocalSize, " get_local_size get_enqueued_local_size "},
      {kGroupCount, " get_num_groups "},
      {kGlobalOffset, " get_global_offset "},
      {kBarrier, " barrier work_group_barrier wait_group_events "},
      {kGroupCopy, " async_work_group_copy async_work_group_strided_copy "},
      {kMinimum, " min fmin "},
      {kMaximum, " max fmax "},
      {kClamp, " clamp "},
      {kMultiply, " mul24 "},
      {kMultiplyAdd, " fma mad mad24 "},
      {kSelect, " select "},
      {kDot, " dot "},
      {kLength, " length fast_length "},
      {kDistance, " distance fast_distance "},
      {kFree, " mem_fence read_mem_fence write_mem_fence atomic_work_item_fence prefetch printf "},
      {kFree, " sub_group_barrier shuffle shuffle2 "},
      {kSpecial,
       " acos acosh acospi asin asinh asinpi atan atan2 atanh atanpi atan2pi cbrt cos cosh cospi "
       "erf erfc exp exp2 exp10 expm1 fmod hypot lgamma log log2 log10 log1p pow pown powr "
       "remainder remquo rootn rsqrt sin sincos sinh sinpi sqrt tan tanh tanpi tgamma normalize "
       "fast_normalize "},
  }};
  for (const auto& [kind, names] : kNames) {
    if (is_among(name, names)) return {kind};
  }
  const auto take = [&](std::string_view prefix) {
    const bool found = name.starts_with(prefix);
    if (found) name.remove_prefix(prefix.size());
    return found;
  };
  if (take("native_") || take("half_")) return {kSpecial};
  if (take("atomic_") || take("atom_")) return {kAtomic};
  if (take("work_group_") || take("sub_group_")) return {kCollective};
  if (take("get_")) return {kFree, 1, int_type()};
  if (take("vload")) return vector_access(kVectorLoad, name);
  if (take("vstore")) return vector_access(kVectorStore, name);
  if (take("write_image")) return {kImageWrite, 4};
  if (take("read_image")) {
    return {kImageRead, 4, built_in_type(name.ends_with('i') ? "int4" : "float4")};
  }
  if (take("convert_")) return {kConvert, 1, built_in_type(name.substr(0, name.find('_')))};
  if (take("as_")) return {kReinterpret, 1, built_in_type(name)};
  return {};
}

std::optional<Number> predefined_constant(std::string_view name) {
  if (name == "true") return Number{1, int_type()};
  if (name == "false" || name == "NULL") return Number{0, int_type()};
  const auto starts = [&](auto... prefixes) { return (name.starts_with(prefixes) || ...); };
  const std::string_view stem = name.ends_with("_F") ? name.substr(0, name.size() - 2) : name;
  if (starts("FLT_", "DBL_", "HALF_", "HUGE_VAL") ||
      is_among(stem,
               " MAXFLOAT INFINITY NAN M_E M_LOG2E M_LOG10E M_LN2 M_LN10 M_PI M_PI_2 M_PI_4 M_1_PI "
               "M_2_PI M_2_SQRTPI M_SQRT2 M_SQRT1_2 ")) {
    return Number{NAN, built_in_type("float")};
  }
  if (starts("CLK_", "memory_order_", "memory_scope_", "FP_ILOGB", "__") ||
      is_among(name,
               " CHAR_BIT CHAR_MAX CHAR_MIN SCHAR_MAX SCHAR_MIN UCHAR_MAX SHRT_MAX SHRT_MIN "
               "USHRT_MAX INT_MAX INT_MIN UINT_MAX LONG_MAX LONG_MIN ULONG_MAX ")) {
    return Number{NAN, int_type()};
  }
  return std::nullopt;
}

}  // namespace shortlist::kernels::analysis
