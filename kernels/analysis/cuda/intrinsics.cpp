#include "kernels/analysis/cuda/intrinsics.h"

#include <array>
#include <functional>
#include <map>
#include <string>

#include "kernels/analysis/parser/lexer.h"

namespace shortlist::kernels::analysis {
namespace {

using Form = Intrinsic::Form;
using Kind = Builtin::Kind;
using Types = std::map<std::string, const Type*, std::less<>>;

Types make_types() {
  Types types;
  const auto add = [&](const std::string& twin, std::initializer_list<std::string> names) {
    for (const std::string& name : names) types[name] = built_in_type(twin);
  };
  for (const std::string name : {"char", "uchar", "short", "ushort", "int", "uint", "long", "ulong",
                                 "longlong", "ulonglong", "float", "double"}) {
    const std::string twin = name.ends_with("longlong") ? name.substr(0, name.size() - 4) : name;
    add(twin, {name, name + '1'});
    add(twin + '2', {name + '2'});
    add("__packed_" + twin + '3', {name + '3'});
    add(twin + '4', {name + '4', name + "4_16a", name + "4_32a"});
  }
  int bits = 8;
  for (const std::string name : {"char", "short", "int", "long"}) {
    add(name, {"int" + std::to_string(bits) + "_t"});
    add('u' + name, {"uint" + std::to_string(bits) + "_t"});
    bits *= 2;
  }
  add("void", {"void"});
  add("uchar", {"bool", "__nv_fp8_e4m3", "__nv_fp8_e5m2"});
  add("long", {"ptrdiff_t", "intptr_t"});
  add("ulong", {"size_t", "uintptr_t"});
  add("__packed_uint3", {"dim3"});
  add("half", {"half", "__half"});
  add("half2", {"half2", "__half2"});
  add("__nv_bfloat16", {"__nv_bfloat16", "nv_bfloat16"});
  add("__nv_bfloat162", {"__nv_bfloat162", "nv_bfloat162"});
  add("float2", {"cuComplex", "cuFloatComplex"});
  add("double2", {"cuDoubleComplex"});
  return types;
}

Intrinsic builtin(Kind kind, const Type* type = nullptr) { return {.builtin = {kind, 1, type}}; }

// By a name without the marks of its type, such as "sqrt" for `sqrtf`, `hsqrt` and `__dsqrt_rn`.
std::optional<Intrinsic> arithmetic(std::string_view stem) {
  using enum Operator;
  static const std::map<std::string_view, Operator> operators{
      {"add", kAdd},       {"sub", kSubtract}, {"mul", kMultiply},   {"div", kDivide},
      {"divide", kDivide}, {"eq", kEqual},     {"ne", kNotEqual},    {"lt", kLess},
      {"le", kLessEqual},  {"gt", kGreater},   {"ge", kGreaterEqual}};
  if (const auto found = operators.find(stem); found != operators.end()) {
    return Intrinsic{.form = Form::kOperator, .op = found->second};
  }
  if (is_among(stem,
               " rcp rcbrt erfinv erfcinv erfcx normcdf normcdfinv sincospi rhypot norm3d "
               "rnorm3d j0 j1 y0 y1 ")) {
    return builtin(Kind::kSpecial);
  }
  if (is_among(stem,
               " abs neg floor ceil round rint nearbyint trunc copysign saturate isnan isinf "
               "isfinite signbit ldexp frexp modf scalbn ilogb logb nextafter dim ")) {
    return builtin(Kind::kArithmetic);
  }
  const Kind kind = classify_builtin(stem).kind;
  if (kind == Kind::kSpecial || (kind >= Kind::kMinimum && kind <= Kind::kMultiplyAdd)) {
    return builtin(kind);
  }
  return std::nullopt;
}

// Such as `__half22float2` and `__float_as_int`.
std::optional<Intrinsic> conversion(std::string_view stem) {
  static const std::map<std::string, std::string> targets{
      {"float", "float"}, {"float2", "float2"}, {"double", "double"},
      {"half", "half"},   {"half2", "half2"},   {"bfloat16", "nv_bfloat16"},
      {"int", "int"},     {"uint", "uint"},     {"bfloat162", "nv_bfloat162"},
      {"short", "short"}, {"ushort", "ushort"}, {"ll", "long"},
      {"ull", "ulong"},   {"longlong", "long"}};
  for (const auto& [word, type] : targets) {
    if (stem.ends_with("_as_" + word)) return builtin(Kind::kReinterpret, cuda_type(type));
    if (stem.ends_with('2' + word)) return Intrinsic{Form::kCast, {.type = cuda_type(type)}};
  }
  return std::nullopt;
}

std::optional<Intrinsic> by_stem(std::string_view stem) {
  if (stem.starts_with("__")) stem.remove_prefix(2);
  for (const std::string_view mode : {"_sat", "_relu", "_nan", "_rn", "_rz", "_ru", "_rd"}) {
    if (stem.ends_with(mode)) stem.remove_suffix(mode.size());
  }
  if (auto found = conversion(stem)) return found;
  for (const std::string_view prefix : {"", "f", "d", "h", "h2", "u", "l", "ll", "ull"}) {
    if (!stem.starts_with(prefix)) continue;
    const std::string_view rest = stem.substr(prefix.size());
    if (auto found = arithmetic(rest)) return found;
    if (!rest.ends_with('f') && !rest.ends_with('2')) continue;
    if (auto found = arithmetic(rest.substr(0, rest.size() - 1))) return found;
  }
  return std::nullopt;
}

}  // namespace

const Type* cuda_type(std::string_view name) {
  static const Types types = make_types();
  const auto found = types.find(name);
  return found == types.end() ? nullptr : found->second;
}

std::optional<Intrinsic> find_intrinsic(std::string_view name) {
  static constexpr std::array<std::pair<Kind, std::string_view>, 9> kNames{{
      {Kind::kBarrier, " __syncthreads __barrier_sync "},
      {Kind::kFree,
       " __syncwarp __threadfence __threadfence_block __threadfence_system __nanosleep __trap "
       "__pipeline_commit __pipeline_wait_prior __builtin_assume __builtin_unreachable assert "
       "printf clock clock64 "},
      {Kind::kCopy, " memcpy __pipeline_memcpy_async "},
      {Kind::kCollective, " __shfl __shfl_up __shfl_down __shfl_xor __ballot __any __all "},
      // These are for the declarations that stand in for the toolkit's.
      {Kind::kGroupCopy, " __group_copy "},
      {Kind::kTileLoad, " __tile_load "},
      {Kind::kTileStore, " __tile_store "},
      {Kind::kMatrixProduct, " __matrix_product "},
      {Kind::kClusterSize, " __cluster_blocks "},
  }};
  for (const auto& [kind, names] : kNames) {
    if (is_among(name, names)) return builtin(kind);
  }
  if (is_among(name, " __ldg __ldca __ldcg __ldcs __ldlu __ldcv ")) return {{Form::kLoad}};
  if (is_among(name, " __stwb __stcg __stcs __stwt ")) return {{Form::kStore}};
  if (is_among(name, " __builtin_expect __builtin_assume_aligned move ")) return {{Form::kFirst}};
  if (name.starts_with("__cvta_generic_to_")) return {{Form::kCast, {.type = cuda_type("size_t")}}};
  if (name.starts_with("atomic")) return builtin(Kind::kAtomic);
  if (name.starts_with("make_")) {
    const std::string made(name.substr(name.find('_') + 1));
    const Type* type = cuda_type(made.starts_with("bfloat") ? "nv_" + made : made);
    if (type != nullptr) return {{Form::kCast, {.type = type}}};
  }
  if (name.starts_with("__") && name.ends_with("_sync")) {
    return Intrinsic{.builtin = {Kind::kCollective}, .takes_mask = true};
  }
  if (auto found = by_stem(name)) return found;
  // The rest, such as `__popc` and `__dp4a`, are an instruction each.
  return name.starts_with("__") ? std::optional(builtin(Kind::kArithmetic)) : std::nullopt;
}

}  // namespace shortlist::kernels::analysis
