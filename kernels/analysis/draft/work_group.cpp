#include "kernels/analysis/draft/work_group.h"

#include <algorithm>

#include "kernels/analysis/draft/naming.h"

namespace shortlist::kernels::analysis {
namespace {

using Kind = GroupClue::Kind;

size_t count_axes(const KernelEvidence& evidence) {
  size_t count = 1;
  for (size_t axis = 1; axis < evidence.axes.size(); ++axis) {
    const AxisEvidence& each = evidence.axes[axis];
    const bool is_required = std::ranges::any_of(each.clues, [](const GroupClue& clue) {
      return clue.kind == Kind::kRequired && clue.size.number() != 1;
    });
    if (is_required || each.asks_global_id || each.asks_local_id || each.asks_group_id)
      count = axis + 1;
  }
  return count;
}

bool is_named_for(const std::string& macro, size_t axis, size_t axes) {
  constexpr std::array kEndings{"x$ ^w$ width ^cols$", "y$ ^h$ height ^rows$", "z$"};
  return is_named_as_group(macro) &&
         (mentions(macro, kEndings.at(axis)) || (axes == 1 && !mentions(macro, "^y$ ^z$")));
}

std::optional<GroupSize> suggested_size(const KernelEvidence& evidence, const UsesByMacro& uses,
                                        size_t axis, size_t axes) {
  const AxisEvidence& along = evidence.axes[axis];
  const auto best = std::ranges::min_element(along.clues, {}, [](const GroupClue& clue) {
    return std::pair(clue.kind, clue.size.names().size());
  });
  const bool has_clue = best != along.clues.end();
  if (has_clue && best->kind == Kind::kRequired)
    return GroupSize{best->size, GroupSize::Basis::kRequired};
  if (has_clue && best->kind < Kind::kLocalArray) return GroupSize{best->size};
  // Work-items that cannot tell each other apart would do the same work, or share local memory.
  if (!along.asks_local_id && (along.asks_global_id ? evidence.has_barrier : true))
    return GroupSize{Polynomial(1)};
  // The weaker clues may take a tile for the group, so a name among theirs counts for more.
  for (const std::string& name : has_clue ? best->size.names() : evidence.macros) {
    const MacroUses& use = uses.at(name);
    const bool divides = has_clue && best->size.coefficient(name).is_zero();
    if (is_named_for(name, axis, axes) && !divides && use.has(MacroUses::kNumber) &&
        !use.has(MacroUses::kTruth | MacroUses::kUnrollCount | MacroUses::kDividesLocalId) &&
        (!has_clue || along.team_sizes.empty())) {
      return GroupSize{Polynomial(name)};
    }
  }
  return has_clue ? std::optional(GroupSize{best->size}) : std::nullopt;
}

}  // namespace

bool is_named_as_group(const std::string& macro) {
  return mentions(macro, "block group ^wg local threads ^lws ^lsize") && !mentions(macro, "^per$");
}

std::vector<GroupSize> infer_work_group(const KernelEvidence& evidence, const UsesByMacro& uses) {
  std::vector<GroupSize> sizes;
  const size_t axes = count_axes(evidence);
  for (size_t axis = 0; axis < axes; ++axis) {
    std::string name = axes == 1 ? "GROUP" : std::string("GROUP_") + "XYZ"[axis];
    while (uses.contains(name)) name += "_SIZE";
    sizes.push_back(suggested_size(evidence, uses, axis, axes)
                        .value_or(GroupSize{Polynomial(name), GroupSize::Basis::kFree}));
  }
  return sizes;
}

}  // namespace shortlist::kernels::analysis
