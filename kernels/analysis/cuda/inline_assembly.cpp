// Inline PTX. Its memory accesses, barriers and tensor-core products are counted as what they are,
// and any other statement as one instruction whose results are not known.

#include <algorithm>
#include <cstdlib>

#include "kernels/analysis/cuda/cuda_parser.h"

namespace shortlist::kernels::analysis {
namespace {

using Kind = Node::Kind;
using Query = Builtin::Kind;

constexpr size_t kNowhere = std::string_view::npos;

// The digits that follow the first `mark` that has any. 0 if there are none.
int number_after(std::string_view text, std::string_view mark) {
  for (size_t at = text.find(mark); at != kNowhere; at = text.find(mark, at + 1)) {
    constexpr size_t kMostDigits = 4;
    const int number = std::atoi(std::string(text.substr(at + mark.size(), kMostDigits)).c_str());
    if (number > 0) return number;
  }
  return 0;
}

// The first instruction that starts with this, up to its semicolon. Empty if there is none.
std::string_view find_instruction(std::string_view text, std::string_view start) {
  for (size_t at = text.find(start); at != kNowhere; at = text.find(start, at + 1)) {
    if (at > 0 && (is_name_character(text[at - 1]) || text[at - 1] == '.')) continue;
    return text.substr(at, text.find(';', at) - at);
  }
  return {};
}

// In products of 16 by 8 by 16 halves, for each warp.
double tensor_work(std::string_view instruction) {
  constexpr double kBytesOfOne = 16 * 8 * 16 * 2;
  constexpr double kWarpsInGroup = 4;
  const auto has = [&](auto... types) { return ((instruction.find(types) != kNowhere) || ...); };
  // Doubles take four times as long as their size would say.
  const double bytes = has(".f64")                           ? 32
                       : has(".tf32")                        ? 4
                       : has(".s8", ".u8", ".e4m3", ".e5m2") ? 1
                       : has(".s4", ".u4")                   ? 0.5
                       : has(".b1")                          ? 0.125
                                                             : 2;
  return bytes * number_after(instruction, ".m") * number_after(instruction, "n") *
         number_after(instruction, "k") / kBytesOfOne /
         (instruction.starts_with("wgmma") ? kWarpsInGroup : 1);
}

// What `ld.global.v4.f32` and its kin move.
const Type* moved_type(std::string_view instruction) {
  const std::string_view name = instruction.substr(0, instruction.find(' '));
  const bool is_float = name.ends_with("f32") || name.ends_with("f64");
  const char* scalar = name.ends_with("64")    ? (is_float ? "double" : "ulong")
                       : name.ends_with("16")  ? "ushort"
                       : name.ends_with("128") ? "uint4"
                       : name.ends_with('8')   ? "uchar"
                                               : (is_float ? "float" : "uint");
  const int lanes = number_after(name, ".v");
  return lanes > 0 ? with_lanes(cuda_type(scalar), lanes) : cuda_type(scalar);
}

}  // namespace

const Node* CudaParser::assembly() {
  take();
  while (at_name()) take();
  expect("(");
  std::string text;
  while (peek().starts_with('"')) text += take();
  for (size_t at = text.find('\\'); at != kNowhere; at = text.find('\\')) text.replace(at, 2, " ");
  std::erase(text, '"');

  Nodes operands;
  size_t outputs = 0;
  for (size_t section = 0; !accept(")");) {
    if (is_any(peek(), ":", "::")) {
      section += take().size();
    } else if (take().starts_with('"') && peek() == "(") {
      operands.push_back(primary());
      if (section == 1) ++outputs;
    }
  }
  expect(";");

  Node* all = make(Kind::kBlock);
  const Node* value = instruction(text, operands, outputs);
  if (value == nullptr) return all;
  if (outputs == 0) return value;
  const Node* result = make_temporary(type_of(*value));
  all->children.push_back(make(Kind::kAssign, {result, value}));
  for (size_t i = 0; i < outputs; ++i) {
    all->children.push_back(
        Parser::make_assignment(Kind::kAssign, Operator::kNone, operands[i], result));
  }
  return all;
}

// Its result stands for all its outputs. Null if it does nothing that is counted.
const Node* CudaParser::instruction(std::string_view text, const Nodes& operands, size_t outputs) {
  std::string_view found;
  const auto is = [&](auto... starts) {
    return (!(found = find_instruction(text, starts)).empty() || ...);
  };
  // The operand that comes first after so many of a mark.
  const auto operand = [&](char mark, int count) {
    size_t at = 0;
    while (count-- > 0 && at != kNowhere) at = found.find(mark, at + 1);
    at = found.find('%', at);
    const size_t index =
        at == kNowhere ? kNowhere : std::atoi(std::string(found.substr(at + 1, 3)).c_str());
    if (index >= operands.size()) throw AnalysisError("its inline assembly lacks an operand");
    return operands[index];
  };
  const auto pointer = [&](int count, const Type* element, bool is_shared) {
    const AddressSpace space = is_shared ? AddressSpace::kLocal : AddressSpace::kGlobal;
    return make_cast(make_type({.kind = Type::Kind::kPointer, .element = element, .space = space}),
                     {operand('[', count)});
  };
  const Type* const word = cuda_type("uint");

  if (is("mma.", "wgmma.mma_async")) {
    const bool has_lists = found.starts_with("mma.");
    return make_builtin({Query::kMatrixProduct, 1, type_of(*operand('{', 1))},
                        {operand('{', has_lists ? 2 : 1), operand('{', has_lists ? 3 : 1),
                         operand('{', 1), make_number(tensor_work(found), cuda_type("float"))});
  }
  if (is("ldmatrix.")) {
    const int matrices = std::max(number_after(found, ".x"), 1);
    return make_builtin({Query::kMatrixLoad, 1, word},
                        {pointer(1, word, true), make_number(matrices)});
  }
  if (is("cp.async.ca", "cp.async.cg")) {
    const std::string_view size = found.substr(found.rfind(']') + 1);
    const bool is_operand = size.find('%') < size.find_first_of("123456789");
    return make_builtin({Query::kCopy},
                        {pointer(1, word, true), pointer(2, word, false),
                         is_operand ? operand(']', 2) : make_number(number_after(size, ","))});
  }
  if (is("ld.", "st.", "atom.", "red.") && found.find("[%") != kNowhere) {
    const Node* address = pointer(1, moved_type(found), found.find(".shared") != kNowhere);
    if (found.starts_with("ld.")) return dereference(address);
    const Node* data = operands.back();
    return found.starts_with("st.") ? make(Kind::kAssign, {dereference(address), data})
                                    : make_builtin({Query::kAtomic}, {address, data});
  }
  if (is("bar.sync", "barrier.sync", "bar.red"))
    return make_builtin({Query::kBarrier}, {make_number(0)});
  if (text.find("%laneid") != kNowhere) {
    constexpr double kLastLane = 31;
    return Parser::make_binary(Operator::kBitAnd, make_builtin({Query::kLocalId}, {make_number(0)}),
                               make_number(kLastLane));
  }
  if (outputs == 0 || text.find_first_not_of(' ') == kNowhere) return nullptr;
  if (is("cvta.") && operands.size() > outputs) return make_cast(word, {operands[outputs]});
  const bool is_special =
      is("ex2.", "lg2.", "rcp.", "rsqrt.", "sqrt.", "sin.", "cos.", "tanh.", "div.");
  Nodes inputs{make_cast(type_of(*operands[0]), {make_number(0)})};
  for (size_t i = outputs; i < operands.size(); ++i) {
    if (!type_of(*operands[i])->is_address()) inputs.push_back(operands[i]);
  }
  return make_builtin({is_special ? Query::kSpecial : Query::kArithmetic}, std::move(inputs));
}

}  // namespace shortlist::kernels::analysis
