#pragma once

// OpenCL C as a tree, with its names resolved. CUDA is lowered to the same.

#include <deque>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace shortlist::kernels::analysis {

struct Node;

enum class AddressSpace { kPrivate, kGlobal, kLocal, kConstant };

struct Type {
  enum class Kind { kOpaque, kInteger, kFloat, kPointer, kArray, kStruct, kImage, kSampler };
  struct Field {
    std::string name;
    const Type* type;
  };

  Kind kind = Kind::kOpaque;
  // Of a built-in type.
  std::string name;
  int component_bytes = 8;
  int lanes = 1;
  bool is_signed = true;
  // Of a pointer or array; of a vector, its scalar.
  const Type* element = nullptr;
  // Where a pointer points, and whether it may write there.
  AddressSpace space = AddressSpace::kPrivate;
  bool read_only = false;
  // Of an array. It may use symbols, so sizes differ among configs.
  const Node* length = nullptr;
  std::vector<Field> fields;
  bool is_union = false;
  // Of an array or struct, its place among the program's types.
  int index = -1;

  // The rest is CUDA's. A generic pointer may point into any space, so only its value tells which.
  bool is_generic = false;
  // A vector of three has no fourth component.
  bool is_packed = false;
  // Of a struct: whether the values of its fields are followed, whether it is a tensor core's
  // operand and so lives in registers, and what `alignas` asks for.
  bool has_followed_fields = false;
  bool is_fragment = false;
  const Node* alignment = nullptr;

  // Of a type that is no array or struct.
  int bytes() const { return component_bytes * (lanes == 3 && !is_packed ? 4 : lanes); }
  int aligned_to() const { return is_packed ? component_bytes : bytes(); }
  bool is_number() const { return kind == Kind::kInteger || kind == Kind::kFloat; }
  bool is_address() const { return kind == Kind::kPointer || kind == Kind::kArray; }
};

// Null if OpenCL C has no type of that name.
const Type* built_in_type(std::string_view name);
const Type* int_type();
// A number's type with another count of lanes.
const Type* with_lanes(const Type* type, int lanes);

struct Number {
  double value = 0;
  const Type* type = nullptr;
};

// Reads a literal with an optional minus sign, such as "0x10u" or "-1.5f".
std::optional<Number> parse_number(std::string_view text);

// A built-in function, by what the analysis needs to know of it.
struct Builtin {
  enum class Kind {
    kGlobalId,
    kLocalId,
    kGroupId,
    kGlobalSize,
    kLocalSize,
    kGroupCount,
    kGlobalOffset,
    kBarrier,
    kAtomic,
    kVectorLoad,
    kVectorStore,
    kImageRead,
    kImageWrite,
    kGroupCopy,
    kCollective,
    kConvert,
    kReinterpret,
    kMinimum,
    kMaximum,
    kClamp,
    kMultiply,
    kMultiplyAdd,
    kSelect,
    kDot,
    kLength,
    kDistance,
    kSpecial,
    kFree,
    kArithmetic,
    // CUDA's, with their arguments. A whole warp takes part in the last four.
    kClusterSize,
    kCopy,          // to, from, bytes
    kTileLoad,      // address, pitch, rows, columns, whether it is a factor
    kTileStore,     // address, pitch, rows, columns, value
    kMatrixLoad,    // the address of this lane's row, the number of 8 by 8 matrices
    kMatrixProduct  // left, right, sum, instructions
  };
  Kind kind = Kind::kArithmetic;
  int lanes = 1;
  // Of the result, where the name gives it.
  const Type* type = nullptr;
};

// A name that it does not know is one arithmetic operation.
Builtin classify_builtin(std::string_view name);

enum class Operator {
  kNone,
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kRemainder,
  kShiftLeft,
  kShiftRight,
  kBitAnd,
  kBitOr,
  kBitXor,
  kMinimum,
  kMaximum,
  // Those from here on give truth values.
  kLess,
  kLessEqual,
  kGreater,
  kGreaterEqual,
  kEqual,
  kNotEqual,
  kAnd,
  kOr
};

// How one pass of a loop changes a variable that lives outside its body.
struct Update {
  struct Step {
    Operator op;
    const Node* amount;
  };
  int variable = 0;
  // False unless every pass takes exactly these steps.
  bool regular = true;
  std::vector<Step> steps;
};

struct Node {
  // Each comment lists the children. Those in brackets may be null.
  enum class Kind {
    kNumber,
    kSymbol,
    kVariable,
    kBinary,       // left, right; unary operators are written as these too
    kAssign,       // target, value
    kPostfix,      // target, value
    kConditional,  // condition, then, else
    kCall,         // arguments
    kBuiltin,      // arguments
    kIndex,        // address, index
    kMember,       // owner
    kAddressOf,    // target
    kCast,         // value, or the parts of a vector or initialiser
    kSizeOf,       // value, if there is no type
    kLanesOf,      // the same
    kComma,        // values
    kBlock,        // statements
    kDeclare,      // [value]
    kIf,           // condition, then, [else]
    kLoop,         // [condition], [step], body, [unroll count, which is 0 for all]
    kDoLoop,       // the same
    kSwitch,       // value, then statements and cases
    kCase,         // [value]
    kBreak,
    kContinue,
    kReturn  // [value]
  };

  Kind kind = Kind::kBlock;
  Operator op = Operator::kNone;
  // Of the program's symbol, variable or function.
  int index = 0;
  double number = 0;
  const Type* type = nullptr;
  Builtin builtin;
  std::string member;
  std::vector<const Node*> children;
  std::vector<Update> updates;
};

struct Variable {
  std::string name;
  const Type* type = nullptr;
  AddressSpace space = AddressSpace::kPrivate;
};

struct Function {
  std::string name;
  bool is_kernel = false;
  const Type* result = nullptr;
  std::vector<int> parameters;
  // From reqd_work_group_size.
  std::vector<const Node*> local_size;
  // Null if it is only declared, or if `failure` says why it could not be parsed.
  const Node* body = nullptr;
  std::string failure;
};

// Its parts point at each other, so it stays where it was made.
struct Program {
  Program() = default;
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  std::deque<Node> nodes;
  std::deque<Type> types;
  std::vector<Variable> variables;
  std::vector<Function> functions;
  // Names that the source uses and does not declare.
  std::vector<std::string> symbols;
  // Declarations outside functions, in order.
  std::vector<const Node*> globals;
  // CUDA: the variables that the host may fill, and the functions that were asked for by name.
  std::vector<int> inputs;
  std::vector<int> launched;

  // Of the tokens. With the symbols' values, it tells apart what a compiler would build.
  size_t token_hash = 0;
  // The macros that stayed symbols and are among the tokens.
  std::set<std::string> macro_symbols;
  // False if a driver's own macros or pragmas may make it see other tokens.
  bool is_portable = true;
};

// The value of a constant that OpenCL C predefines, such as M_PI_F. It is NaN where it has no
// bearing on the analysis.
std::optional<Number> predefined_constant(std::string_view name);

}  // namespace shortlist::kernels::analysis
