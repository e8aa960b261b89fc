// Reads the PTX that NVRTC writes.

#include <algorithm>
#include <cctype>
#include <cstring>
#include <deque>

#include "tests/support/cuda_driver/decoder.h"
#include "tests/support/cuda_driver/ptx.h"
#include "tests/support/cuda_driver/status.h"

namespace stand_in {
namespace {

using Token = std::string_view;
using Names = std::map<std::string, uint32_t, std::less<>>;

[[noreturn]] void reject(const char* what, Token token) {
  throw Failure(kInvalidPtx, std::string(what) + " " + std::string(token));
}

bool is_word(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
         Token("_$%.").find(letter) != Token::npos;
}

std::vector<Token> split(std::string_view text) {
  std::vector<Token> tokens;
  while (!text.empty()) {
    size_t size = 1;
    if (text.starts_with("//") || text.starts_with(".loc\t") || text.starts_with(".file")) {
      size = std::min(text.find('\n'), text.size());
    } else if (std::isspace(static_cast<unsigned char>(text[0])) == 0) {
      while (is_word(text[0]) && size < text.size()) {
        if (text.substr(size, 2) == "::") size += 2;
        if (size == text.size() || !is_word(text[size])) break;
        ++size;
      }
      tokens.push_back(text.substr(0, size));
    }
    text.remove_prefix(size);
  }
  return tokens;
}

// A position among the tokens.
struct Reader {
  const Token* at;
  const Token* end;

  Token peek() const {
    if (at == end) reject("unexpected", "end");
    return *at;
  }
  Token next() {
    const Token token = peek();
    ++at;
    return token;
  }
  bool take(Token token) {
    if (peek() != token) return false;
    ++at;
    return true;
  }
  void skip_past(Token token) {
    while (next() != token) continue;
  }
  bool is_at_number() const { return peek() == "-" || std::isdigit(peek()[0]) != 0; }
  // A float is written as its bits.
  uint64_t number() {
    if (take("-")) return -number();
    const std::string text(next());
    const bool is_float = text.size() > 2 && std::strchr("fFdD", text[1]) != nullptr;
    return is_float ? std::stoull(text.substr(2), nullptr, 16) : std::stoull(text, nullptr, 0);
  }
  Dimensions dimensions() {
    Dimensions size{1, 1, 1};
    for (int i = 0; i == 0 || take(","); ++i) size.at(i) = number();
    return size;
  }
  // After the opening brace.
  void skip_block() {
    for (Token token = next(); token != "}"; token = next()) {
      if (token == "{") skip_block();
    }
  }
};

struct Declaration {
  Token name;
  size_t element_bytes = 1;
  size_t bytes = 0;
  size_t alignment = 1;
};

// What follows a state space, as in `.align 4 .b8 tile[128]`.
Declaration read_declaration(Reader& reader) {
  Declaration found;
  while (reader.peek().starts_with('.')) {
    const Token word = reader.next();
    if (word == ".align") found.alignment = reader.number();
    if (const auto type = find_type(word.substr(1))) found.element_bytes = type->bytes();
  }
  found.name = reader.next();
  found.bytes = found.element_bytes;
  found.alignment = std::max(found.alignment, found.element_bytes);
  for (; reader.take("["); reader.skip_past("]")) {
    found.bytes *= reader.is_at_number() ? reader.number() : 0;
  }
  return found;
}

std::vector<Declaration> read_parameters(Reader& reader) {
  std::vector<Declaration> all;
  if (!reader.take("(")) return all;
  for (; !reader.take(")"); reader.take(",")) all.push_back(read_declaration(reader));
  return all;
}

struct Function {
  // The result, if it has one, comes first.
  std::vector<Declaration> parameters;
  // After the opening brace.
  Reader body;
};

struct Declarations {
  std::map<Token, Function> functions;
  std::map<Token, Declaration> shared;
};

Names special_registers() {
  Names names{{"%cluster_ctarank", kClusterRank},
              {"%cluster_nctarank", kClusterBlocks},
              {"%laneid", kLane},
              {"%warpid", kWarp},
              {"%lanemask_lt", kLanesBelow},
              {"%dynamic_smem_size", kDynamicSharedSize},
              {"%envreg1", kWorkspaceHigh},
              {"%envreg2", kWorkspaceLow},
              {"%clock", kClock},
              {"%clock64", kClock},
              {"%globaltimer", kClock},
              {"%smid", kZero},
              {"_", kDiscarded}};
  uint32_t slot = kThreadId;
  for (const char* name : {"%tid", "%ntid", "%ctaid", "%nctaid", "%cluster_ctaid",
                           "%cluster_nctaid", "%clusterid", "%nclusterid"}) {
    for (const char* axis : {".x", ".y", ".z"}) names[std::string(name) + axis] = slot++;
  }
  return names;
}

// Makes one kernel's code. A variable's name stands for the slot that holds its address.
class Assembler {
 public:
  Assembler(const Program& program, const Declarations& declarations, Kernel& kernel)
      : program_(program), declarations_(declarations), kernel_(kernel) {}

  void assemble(const Function& entry) {
    scopes_.push_back(special_registers());
    scopes_.back()["WARP_SZ"] = add_slot(kernel_, 32);
    for (const Declaration& parameter : entry.parameters) {
      const uint32_t slot = place(parameter, kernel_.local_bytes, scopes_.back());
      kernel_.parameters.push_back({kernel_.registers[slot], parameter.bytes});
    }
    read_body(entry.body);
    kernel_.code.push_back({.action = Action::kExit});
  }

 private:
  // The branches that have yet to find their labels. A return's label is empty.
  using Branches = std::vector<std::pair<size_t, Token>>;

  uint32_t place(const Declaration& variable, size_t& used, Names& scope) {
    const size_t offset = (used + variable.alignment - 1) / variable.alignment * variable.alignment;
    used = offset + variable.bytes;
    return scope[std::string(variable.name)] = add_slot(kernel_, offset);
  }

  uint32_t slot_of(Token name) {
    for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
      if (const auto found = scope->find(name); found != scope->end()) return found->second;
    }
    if (const auto found = program_.variables.find(name); found != program_.variables.end()) {
      return add_slot(kernel_, found->second.start);
    }
    if (!declarations_.shared.contains(name)) reject("unknown name", name);
    const Declaration& shared = declarations_.shared.at(name);
    if (shared.bytes == 0) return kDynamicSharedStart;
    return place(shared, kernel_.shared_bytes, scopes_.front());
  }

  uint32_t read_slot(Reader& reader) {
    if (reader.is_at_number()) return add_slot(kernel_, reader.number());
    if (!reader.take("!")) return slot_of(reader.next());
    const uint32_t opposite = add_slot(kernel_);
    decode("not.pred", {{{opposite}}, {{read_slot(reader)}}}, {}, kernel_);
    return opposite;
  }

  Operand read_operand(Reader& reader) {
    const bool is_vector = reader.take("{");
    const bool is_address = reader.take("[");
    Operand operand{{read_slot(reader)}};
    while (reader.take(is_vector ? "," : "|")) operand.slots.push_back(read_slot(reader));
    if (is_address && reader.take("+")) operand.offset = static_cast<int64_t>(reader.number());
    if (is_vector || is_address) reader.next();
    return operand;
  }

  void read_registers(Reader& reader) {
    while (reader.peek().starts_with('.')) reader.next();
    for (; !reader.take(";"); reader.take(",")) {
      const std::string name(reader.next());
      if (!reader.take("<")) {
        scopes_.back()[name] = add_slot(kernel_);
        continue;
      }
      for (uint64_t i = reader.number(); i-- > 0;) {
        scopes_.back()[name + std::to_string(i)] = add_slot(kernel_);
      }
      reader.next();
    }
  }

  void read_call(Reader& reader) {
    std::vector<uint32_t> arguments;
    Token name;
    for (Token token = reader.next(); token != ";"; token = reader.next()) {
      if (token == "(") {
        for (; !reader.take(")"); reader.take(",")) arguments.push_back(read_slot(reader));
      } else if (token != ",") {
        name = token;
      }
    }
    if (name == "vprintf") return;
    if (name == "__assertfail") {
      kernel_.code.push_back({.action = Action::kFault, .offset = kAssert});
      return;
    }
    // No program nests so deep unless it is recursive.
    if (!declarations_.functions.contains(name) || scopes_.size() > 64) reject("call of", name);
    const Function& function = declarations_.functions.at(name);
    Names& scope = scopes_.emplace_back();
    for (size_t i = 0; i < arguments.size(); ++i) {
      scope[std::string(function.parameters.at(i).name)] = arguments[i];
    }
    read_body(function.body);
    scopes_.pop_back();
  }

  void read_instruction(Token opcode, Reader& reader, Branches& branches) {
    Instruction instruction;
    if (opcode == "@") {
      instruction.skipped_if = reader.take("!");
      instruction.guard = slot_of(reader.next());
      opcode = reader.next();
    }
    const Token stem = opcode.substr(0, opcode.find('.'));
    if (stem == "call" && instruction.guard == kZero) return read_call(reader);
    if (stem == "bra" || stem == "ret") {
      branches.emplace_back(kernel_.code.size(), stem == "bra" ? reader.next() : "");
      instruction.action = Action::kBranch;
      kernel_.code.push_back(instruction);
      return reader.skip_past(";");
    }
    std::vector<Operand> operands;
    for (; !reader.take(";"); reader.take(",")) operands.push_back(read_operand(reader));
    decode(opcode, std::move(operands), instruction, kernel_);
  }

  // Returns the branches that leave the block.
  Branches read_block(Reader& reader) {
    Branches branches;
    std::map<Token, size_t> labels;
    Names& scope = scopes_.emplace_back();
    for (Token token = reader.next(); token != "}"; token = reader.next()) {
      if (token == "{") {
        std::ranges::copy(read_block(reader), std::back_inserter(branches));
      } else if (token == ".reg") {
        read_registers(reader);
      } else if (token == ".local" || token == ".param" || token == ".shared") {
        size_t& used = token == ".shared" ? kernel_.shared_bytes : kernel_.local_bytes;
        place(read_declaration(reader), used, scope);
      } else if (token == ".pragma") {
        reader.skip_past(";");
      } else if (reader.take(":")) {
        labels[token] = kernel_.code.size();
      } else if (token != ";") {
        read_instruction(token, reader, branches);
      }
    }
    scopes_.pop_back();
    Branches leaving;
    for (const auto& [at, label] : branches) {
      if (labels.contains(label)) {
        kernel_.code[at].offset = static_cast<int64_t>(labels[label]);
      } else {
        leaving.emplace_back(at, label);
      }
    }
    return leaving;
  }

  void read_body(Reader reader) {
    for (const auto& [at, label] : read_block(reader)) {
      if (!label.empty()) reject("unknown label", label);
      kernel_.code[at].offset = std::ssize(kernel_.code);
    }
  }

  const Program& program_;
  const Declarations& declarations_;
  Kernel& kernel_;
  std::deque<Names> scopes_;
};

void read_variable(Reader& reader, Program& program) {
  const Declaration variable = read_declaration(reader);
  const uint64_t start = allocate(variable.bytes);
  program.variables[std::string(variable.name)] = {start, variable.bytes};
  std::memset(pointer_to(start), 0, variable.bytes);
  for (size_t offset = 0; !reader.take(";");) {
    uint64_t value = 0;
    if (reader.is_at_number()) {
      value = reader.number();
    } else if (const Token word = reader.next(); program.variables.contains(word)) {
      value = program.variables.find(word)->second.start;
    } else {
      if (is_word(word[0]) && word != "generic") reject("unknown name", word);
      continue;
    }
    if (offset >= variable.bytes) reject("unknown initializer of", variable.name);
    std::memcpy(pointer_to(start + offset), &value, variable.element_bytes);
    offset += variable.element_bytes;
  }
}

void read_function(bool is_entry, Reader& reader, Program& program, Declarations& declarations) {
  std::vector<Declaration> parameters = read_parameters(reader);
  const Token name = reader.next();
  std::ranges::copy(read_parameters(reader), std::back_inserter(parameters));
  Kernel kernel;
  for (Token token = reader.next(); token != "{"; token = reader.next()) {
    if (token == ";") return;
    if (token == ".maxntid") kernel.max_threads = volume(reader.dimensions());
    if (token == ".reqntid") kernel.required_block = reader.dimensions();
    if (token == ".reqnctapercluster") kernel.required_cluster = reader.dimensions();
  }
  declarations.functions[name] = {parameters, reader};
  if (is_entry) program.kernels[std::string(name)] = kernel;
  reader.skip_block();
}

}  // namespace

void parse(std::string_view ptx, Program& program) {
  const std::vector<Token> tokens = split(ptx);
  Reader reader{tokens.data(), tokens.data() + tokens.size()};
  if (!reader.take(".version")) reject("no PTX starts with", reader.peek());
  Declarations declarations;
  while (reader.at != reader.end) {
    const Token token = reader.next();
    if (token == ".global" || token == ".const") {
      read_variable(reader, program);
    } else if (token == ".shared") {
      const Declaration variable = read_declaration(reader);
      declarations.shared[variable.name] = variable;
    } else if (token == ".entry" || token == ".func") {
      read_function(token == ".entry", reader, program, declarations);
    }
  }
  for (auto& [name, kernel] : program.kernels) {
    Assembler(program, declarations, kernel).assemble(declarations.functions.at(name));
  }
}

}  // namespace stand_in
