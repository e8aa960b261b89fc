// Copies, and the tiles that a warp moves and multiplies for the tensor cores.

#include <algorithm>
#include <cmath>

#include "kernels/analysis/interpreter/interpreter.h"
#include "kernels/analysis/parser/analysis_error.h"

namespace shortlist::kernels::analysis {
namespace {

using enum Operator;

// Of one instruction, and of a row of the matrices that `ldmatrix` reads.
constexpr double kWidestBytes = 16;
constexpr double kWordBytes = 4;
// Fragments are made of pieces of eight rows, with four lanes to a row.
constexpr int kPieceRows = 8;
constexpr int kLanesPerRow = 4;
constexpr int kMostMatrices = 4;
// No tile has more rows or columns.
constexpr double kLongestSide = 128;

const Type* element_of(const AbstractValue& pointer) {
  if (!pointer.type->is_address()) throw AnalysisError("a built-in function needs a pointer");
  return pointer.type->element;
}

// A vector of that size, of the element's scalars if there is one.
const Type* vector_of(const Type* element, double bytes) {
  for (const Type* type : {element, built_in_type("uint"), built_in_type("uchar")}) {
    const Type* vector = with_lanes(type, static_cast<int>(bytes / type->component_bytes));
    if (vector->is_number() && vector->bytes() == bytes) return vector;
  }
  return built_in_type("uint4");
}

int side_of(const AbstractValue& length) {
  if (!(length.here() >= 1 && length.here() <= kLongestSide)) {
    throw AnalysisError("a fragment has a shape that no tensor core takes");
  }
  return static_cast<int>(length.here());
}

}  // namespace

AbstractValue Interpreter::cuda_builtin(Builtin::Kind kind,
                                        std::span<const AbstractValue> arguments) {
  if (kind == Builtin::Kind::kClusterSize) {
    return uniform(launch_.cluster_size, int_type(), Known::kAtLaunch);
  }
  if (kind == Builtin::Kind::kCopy) {
    copy_bytes(arguments[0], arguments[1], arguments[2]);
    return arguments[0];
  }
  if (kind == Builtin::Kind::kMatrixLoad) {
    return load_matrices(arguments[0], std::min(side_of(arguments[1]), kMostMatrices));
  }
  if (kind != Builtin::Kind::kMatrixProduct) {
    return move_tile(kind == Builtin::Kind::kTileStore, arguments);
  }
  const double instructions = arguments[3].here();
  features_.unrolled_operations += instructions * weight_.copies;
  note_operation(Operation::Kind::kTensor, instructions, {.known = Known::kNever});
  note_pairing(kMultiply, arguments[0], arguments[1]);
  Origin origin{.computed = true};
  for (const AbstractValue& operand : arguments.first(3)) origin.add(operand.origin);
  return opaque(arguments[2].type, origin);
}

void Interpreter::copy_bytes(const AbstractValue& to, const AbstractValue& from,
                             const AbstractValue& bytes) {
  element_of(to);
  const double total = bytes.known == Known::kNever ? kWordBytes : std::max(bytes.here(), 1.0);
  const Type* const type = vector_of(element_of(from), std::min(total, kWidestBytes));
  const double pieces = std::ceil(total / kWidestBytes);
  const Weight outer = weight_;
  weight_.runs *= pieces;
  weight_.importance *= pieces;
  weight_.site.mean *= pieces;
  weight_.site.most *= pieces;
  store({to, type}, load({from, type}));
  weight_ = outer;
}

AbstractValue Interpreter::lane_id() {
  AbstractValue id = work_item_query(Builtin::Kind::kLocalId, uniform(0));
  double stride = launch_.local[0];
  for (int axis = 1; axis < 3; stride *= launch_.local[axis++]) {
    if (launch_.local[axis] == 1 || std::fmod(stride, kSampledLanes) == 0) continue;
    const AbstractValue along = work_item_query(Builtin::Kind::kLocalId, uniform(axis));
    id = combine(kAdd, id, combine(kMultiply, along, uniform(stride)));
  }
  return combine(kRemainder, id, uniform(kSampledLanes));
}

AbstractValue Interpreter::move_tile(bool is_store, std::span<const AbstractValue> arguments) {
  const AbstractValue& start = arguments[0];
  const Type* const element = element_of(start);
  const double element_bytes = element->component_bytes;
  const AbstractValue pitch = combine(kMultiply, arguments[1], uniform(element_bytes));
  const int rows = side_of(arguments[2]);
  const double row_bytes = side_of(arguments[3]) * element_bytes;
  const bool is_factor = !is_store && arguments[4].here() != 0;
  const auto address = [&](const AbstractValue& row, const AbstractValue& column, double bytes) {
    return combine(kAdd, combine(kAdd, start, combine(kMultiply, row, pitch)),
                   combine(kMultiply, column, uniform(bytes)));
  };
  const AbstractValue lane = lane_id();
  AbstractValue value = opaque(element);

  if (is_factor && start.space == AddressSpace::kLocal && element_bytes <= 2) {
    const int matrices = static_cast<int>(rows * row_bytes / kWidestBytes / kPieceRows);
    for (int first = 0; first < matrices; first += kMostMatrices) {
      const AbstractValue place = combine(kAdd, lane, uniform(first * kPieceRows));
      value = load_matrices(address(combine(kRemainder, place, uniform(rows)),
                                    combine(kDivide, place, uniform(rows)), kWidestBytes),
                            std::min(matrices - first, kMostMatrices));
    }
    return value;
  }
  // A lane has a word of a factor's piece, and two elements of a sum's.
  const double bytes = is_factor ? std::max(element_bytes, kWordBytes) : 2 * element_bytes;
  const Type* const type = vector_of(element, bytes);
  const AbstractValue own_row = combine(kDivide, lane, uniform(kLanesPerRow));
  const AbstractValue own_column = combine(kRemainder, lane, uniform(kLanesPerRow));
  for (int row = 0; row < rows; row += kPieceRows) {
    for (int column = 0; column * bytes < row_bytes; column += kLanesPerRow) {
      const Place place{address(combine(kAdd, own_row, uniform(row)),
                                combine(kAdd, own_column, uniform(column)), bytes),
                        type};
      if (is_store) {
        store(place, arguments[4]);
      } else {
        value = load(place);
      }
    }
  }
  return value;
}

AbstractValue Interpreter::load_matrices(const AbstractValue& row, int matrices) {
  const size_t before = trace_.memory_operations.size();
  const AbstractValue value = load({row, with_lanes(built_in_type("uint"), matrices)});
  if (trace_.memory_operations.size() > before) trace_.memory_operations.back().matrices = matrices;
  return value;
}

}  // namespace shortlist::kernels::analysis
