#include "tests/support/cuda_driver/decoder.h"

#include <algorithm>
#include <set>

#include "tests/support/cuda_driver/arithmetic.h"
#include "tests/support/cuda_driver/status.h"

namespace stand_in {
namespace {

template <typename Value>
using Names = std::map<std::string_view, Value>;

// Threads take turns on one core, so orders, scopes and caches make no difference.
bool is_ignored(std::string_view modifier) {
  static const std::set<std::string_view> ignored{
      "global", "const",   "volatile", "relaxed", "acquire", "release", "acq_rel", "sc",
      "weak",   "cta",     "gpu",      "sys",     "gl",      "nc",      "ca",      "cg",
      "cs",     "lu",      "cv",       "wb",      "wt",      "ftz",     "noftz",   "approx",
      "full",   "aligned", "sync",     "uni",     "v2",      "v4"};
  return ignored.contains(modifier) || modifier.starts_with("L1") || modifier.starts_with("L2");
}

// Whether the instruction has a field for it.
bool take_modifier(std::string_view opcode, std::string_view word, Instruction& in) {
  static const Names<Rounding> roundings{{"rn", Rounding::kNearest},
                                         {"rz", Rounding::kToZero},
                                         {"rm", Rounding::kDown},
                                         {"rp", Rounding::kUp}};
  static const Names<int> comparisons{{"eq", kEqual},      {"ne", kLess | kGreater},
                                      {"lt", kLess},       {"le", kLess | kEqual},
                                      {"gt", kGreater},    {"ge", kGreater | kEqual},
                                      {"lo", kLess},       {"ls", kLess | kEqual},
                                      {"hi", kGreater},    {"hs", kGreater | kEqual},
                                      {"nan", kUnordered}, {"num", kLess | kEqual | kGreater}};
  const std::string_view stem = word.substr(0, 2);
  const std::string_view rest = word.substr(stem.size());
  if (const std::optional<Type> type = find_type(word)) {
    (in.type.bits == 0 ? in.type : in.source_type) = *type;
  } else if (roundings.contains(stem) && (rest.empty() || rest == "i")) {
    in.rounding = roundings.at(stem);
    in.rounds_to_integer = rest == "i";
  } else if (opcode == "setp" && comparisons.contains(word)) {
    in.mode = comparisons.at(word);
  } else if (opcode == "setp" && comparisons.contains(stem) && rest == "u") {
    in.mode = comparisons.at(stem) | kUnordered;
  } else if (word == "sat") {
    in.saturates = true;
  } else if (word.starts_with("shared")) {
    in.space = Space::kShared;
  } else if (word == "local" || word.starts_with("param")) {
    in.space = Space::kLocal;
  } else {
    return is_ignored(word) || (word == "cluster" && opcode != "barrier");
  }
  return true;
}

// Returns the opcode with only the modifiers that are left, such as "mul.wide".
std::string take_modifiers(std::string_view text, Instruction& in) {
  const std::string_view opcode = text.substr(0, text.find('.'));
  std::string name(opcode);
  for (text.remove_prefix(opcode.size()); !text.empty();) {
    const std::string_view word = text.substr(1, text.find('.', 1) - 1);
    text.remove_prefix(word.size() + 1);
    if (!take_modifier(opcode, word, in)) name.append(".").append(word);
  }
  return name;
}

struct Form {
  Action action;
  bool has_result;
  Mode mode = kNoMode;
};

const Names<Form>& forms() {
  using enum Action;
  static const Names<Form> all{
      {"ld", {kLoad, true}},
      {"ldu", {kLoad, true}},
      {"exit", {kExit, false}},
      {"trap", {kFault, false}},
      {"bar", {kBlockBarrier, false}},
      {"barrier", {kBlockBarrier, false}},
      {"bar.red.and", {kBlockBarrier, true, kAll}},
      {"bar.red.or", {kBlockBarrier, true, kAny}},
      {"bar.red.popc", {kBlockBarrier, true, kCount}},
      {"barrier.cluster.wait", {kClusterBarrier, false}},
      {"activemask", {kActiveMask, true}},
      {"bar.warp", {kVote, false}},
      {"vote.all", {kVote, true, kAll}},
      {"vote.any", {kVote, true, kAny}},
      {"vote.ballot", {kVote, true, kBallot}},
      {"shfl.up", {kShuffle, true, kUp}},
      {"shfl.down", {kShuffle, true, kDown}},
      {"shfl.bfly", {kShuffle, true, kButterfly}},
      {"shfl.idx", {kShuffle, true, kIndex}},
  };
  return all;
}

// `bfi` has an operand more than an operation takes.
void decode_insertion(const std::vector<Operand>& operands, const Instruction& in, Kernel& kernel) {
  const Operand one{{add_slot(kernel, 1)}};
  const Operand mask{{add_slot(kernel)}};
  const Operand changes{{add_slot(kernel)}};
  const Instruction guarded{.skipped_if = in.skipped_if, .guard = in.guard};
  const auto add = [&](const char* opcode, const Operand& to, const Operand& a, const Operand& b) {
    decode(opcode, {to, a, b}, guarded, kernel);
  };
  add("shl.b64", mask, one, operands.at(4));
  add("sub.u64", mask, mask, one);
  add("shl.b64", mask, mask, operands[3]);
  add("shl.b64", changes, operands[1], operands[3]);
  add("xor.b64", changes, changes, operands[2]);
  add("and.b64", changes, changes, mask);
  add("xor.b64", operands[0], operands[2], changes);
}

// Such as `addc` and `mad.lo.cc`, which are in the slow path of a double's sine.
void decode_with_carry(const std::string& name, std::vector<Operand> operands,
                       const Instruction& in, Kernel& kernel) {
  const Instruction guarded{.skipped_if = in.skipped_if, .guard = in.guard};
  const std::string type = ".u" + std::to_string(in.type.bits);
  const Operand result{{add_slot(kernel)}};
  if (name.starts_with("mad")) {
    decode("mul" + name.substr(name.find('.'), 3) + type, {result, operands.at(1), operands.at(2)},
           guarded, kernel);
    operands = {operands[0], result, operands.at(3)};
  }
  const std::string step = name.starts_with("sub") ? "sub" : "add";
  const Operand carry{{name[3] == 'c' ? kCarry : kZero}};
  const Operand sum{{add_slot(kernel)}};
  decode(step + ".with_carry" + type, {sum, operands.at(1), operands.at(2), carry}, guarded,
         kernel);
  if (name.ends_with(".cc")) {
    decode(step + ".carry" + type, {{{kCarry}}, operands[1], operands[2], carry}, guarded, kernel);
  }
  decode("mov" + type, {operands[0], sum}, guarded, kernel);
}

}  // namespace

std::optional<Type> find_type(std::string_view name) {
  using enum Type::Kind;
  static const Names<Type> types{
      {"pred", {kUnsigned, 1}},       {"b8", {kUnsigned, 8}},   {"b16", {kUnsigned, 16}},
      {"b32", {kUnsigned, 32}},       {"b64", {kUnsigned, 64}}, {"u8", {kUnsigned, 8}},
      {"u16", {kUnsigned, 16}},       {"u32", {kUnsigned, 32}}, {"u64", {kUnsigned, 64}},
      {"s8", {kSigned, 8}},           {"s16", {kSigned, 16}},   {"s32", {kSigned, 32}},
      {"s64", {kSigned, 64}},         {"f16", {kFloat, 16}},    {"f32", {kFloat, 32}},
      {"f64", {kFloat, 64}},          {"bf16", {kBfloat, 16}},  {"f16x2", {kFloat, 16, true}},
      {"bf16x2", {kBfloat, 16, true}}};
  const auto found = types.find(name);
  return found == types.end() ? std::nullopt : std::optional(found->second);
}

uint32_t add_slot(Kernel& kernel, uint64_t value) {
  kernel.registers.push_back(value);
  return kernel.registers.size() - 1;
}

void decode(std::string_view opcode, std::vector<Operand> operands, Instruction guarded,
            Kernel& kernel) {
  const auto know = [&](bool is_known) {
    if (!is_known) throw Failure(kInvalidPtx, "unknown instruction " + std::string(opcode));
  };
  Instruction& in = guarded;
  std::string name = take_modifiers(opcode, in);
  for (const char* idle : {"membar", "fence", "nanosleep", "prefetch", "barrier.cluster.arrive"}) {
    if (name == idle) return;
  }
  if (name == "bfi") return decode_insertion(operands, in, kernel);
  if (name.ends_with(".cc") || name == "addc" || name == "subc" || name.starts_with("madc")) {
    return decode_with_carry(name, std::move(operands), in, kernel);
  }
  if (name == "cvta" || name == "cvta.to") {
    const uint64_t window = in.space == Space::kShared  ? kSharedWindow
                            : in.space == Space::kLocal ? kLocalWindow
                                                        : 0;
    operands.push_back({{add_slot(kernel, window)}});
    name = name == "cvta" ? "add" : "sub";
  }
  // From here on, the first operand is the data and the rest are inputs.
  if (forms().contains(name)) {
    const Form form = forms().at(name);
    in.action = form.action;
    in.mode = form.mode;
    if (name == "bar.warp") operands.insert(operands.begin(), {{kZero}});
    if (!form.has_result) operands.insert(operands.begin(), {{kDiscarded}});
    know(in.action != Action::kBlockBarrier || in.mode == kNoMode || operands.size() == 3);
  } else if (name == "st") {
    in.action = Action::kStore;
    std::swap(operands.at(0), operands.at(1));
  } else if (name == "mov" && operands.at(0).slots.size() + operands.at(1).slots.size() > 2) {
    in.action = operands[0].slots.size() > 1 ? Action::kUnpack : Action::kPack;
    if (in.action == Action::kPack) std::swap(operands[0], operands[1]);
  } else {
    if (name.starts_with("red.")) operands.insert(operands.begin(), {{kDiscarded}});
    if (name.starts_with("red.") || name.starts_with("atom.")) {
      in.action = Action::kAtomic;
      name.erase(0, name.find('.') + 1);
    } else if (operands.size() == 2 && operands[1].slots.at(0) == kClock) {
      in.action = Action::kReadClock;
    }
    in.operation = find_operation(name, in);
    know(in.operation != nullptr && operands.at(0).slots.size() == 1);
  }
  know(operands.size() <= in.inputs.size() + 1 && operands[0].slots.size() <= in.data.size());
  in.count = operands[0].slots.size();
  std::ranges::copy(operands[0].slots, in.data.begin());
  for (size_t i = 1; i < operands.size(); ++i) in.inputs.at(i - 1) = operands[i].slots.at(0);
  in.offset = name == "trap"        ? int64_t{kLaunchFailed}
              : operands.size() > 1 ? operands[1].offset
                                    : 0;
  kernel.code.push_back(in);
}

}  // namespace stand_in
