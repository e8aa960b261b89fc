#pragma once

#include "kernels/analysis/draft/evidence.h"
#include "kernels/analysis/parser/syntax.h"

namespace shortlist::kernels::analysis {

// A value in terms of the macros, the work-item's ids and the loops' counters. The interpreter's
// values are numbers for one config, so they cannot show what part a macro plays.
struct SymbolicValue {
  enum Source : uint32_t { kLocalId = 1, kGroupId = 2, kArgument = 4, kFloat = 8 };

  Polynomial form;
  // The most that it can be, in macros and local sizes. Of a pointer, that is its offset.
  std::optional<Polynomial> most;
  uint32_t sources = 0;
  // The macros that went into it, and those of them that would be a tile, a pitch or a halo if the
  // value turned out to be a position or an address.
  std::set<std::string> macros;
  std::set<std::string> tiles;
  std::set<std::string> pitches;
  std::set<std::string> halos;
  // Of a test that one macro equals a literal.
  std::optional<std::pair<std::string, int>> equality;

  // Of a pointer, an array or an image: the kernel's parameters that it may point into.
  const Type* type = nullptr;
  std::set<std::string> buffers;
  bool is_local = false;

  // Whether the compiler knows it.
  bool is_constant() const;
  // Takes on where `other` came from and what it points into.
  void inherit(const SymbolicValue& other);
};

SymbolicValue constant(const Polynomial& form);

// Computes with symbolic values, and notes what each operation shows.
class SymbolicOperations {
 public:
  SymbolicOperations(UsesByMacro& uses, KernelEvidence& evidence)
      : uses_(uses), evidence_(evidence) {}

  // A value of which nothing is known but where `like` came from.
  SymbolicValue unknown(SymbolicValue like = {});
  SymbolicValue macro(const std::string& name);
  SymbolicValue work_item_query(Builtin::Kind kind, const SymbolicValue& axis);
  SymbolicValue combine(Operator op, const SymbolicValue& a, const SymbolicValue& b);
  SymbolicValue choose(const SymbolicValue& condition, const SymbolicValue& chosen,
                       const SymbolicValue& otherwise);
  SymbolicValue converted(SymbolicValue value, const Type* type);
  SymbolicValue builtin(const Builtin& function, std::vector<SymbolicValue> arguments);
  // A variable that each pass of a loop adds `step` to.
  SymbolicValue count_from(SymbolicValue start, const SymbolicValue& step);

  // A read or a write of what an address points at.
  void touch(const SymbolicValue& address, bool BufferUse::* how);
  // What happens through a pointer that is kept in a struct or an array is not followed.
  void lose_track(const SymbolicValue& pointer);

  void note(const std::set<std::string>& macros, uint32_t ways);
  void note_truth(const SymbolicValue& condition);
  void note_loop(const SymbolicValue& start, const SymbolicValue& step, const SymbolicValue& bound);
  void note_local_index(const SymbolicValue& index, const Polynomial& length);

 private:
  SymbolicValue add(Operator op, const SymbolicValue& a, const SymbolicValue& b);
  SymbolicValue multiply(const SymbolicValue& a, const SymbolicValue& b);
  SymbolicValue divide(Operator op, const SymbolicValue& a, const SymbolicValue& b);
  SymbolicValue compare(Operator op, const SymbolicValue& a, const SymbolicValue& b);
  SymbolicValue spell(std::string_view format, const SymbolicValue& a, const SymbolicValue& b);
  bool note_test(Operator op, const SymbolicValue& tested, const SymbolicValue& literal);
  void note_limit(const SymbolicValue& position, const SymbolicValue& limit);
  void note_position(const Polynomial& position);
  void note_clue(size_t axis, GroupClue::Kind kind, const Polynomial& span, const Polynomial& step);
  void note_multiple(const Multiple& multiple);

  UsesByMacro& uses_;
  KernelEvidence& evidence_;
  // What has been compared with one of the kernel's scalars.
  std::set<Polynomial> limited_;
  int names_made_ = 0;
};

}  // namespace shortlist::kernels::analysis
