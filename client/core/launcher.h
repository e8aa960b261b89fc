#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "client/core/backend.h"
#include "shortlist/value.h"

namespace shortlist::client {

// The arguments of a choice's launches. A back end adds the call that enqueues them. It is for one
// thread at a time.
class Launcher {
 public:
  explicit Launcher(Built built);
  virtual ~Launcher() = default;
  Launcher(const Launcher&) = delete;
  Launcher& operator=(const Launcher&) = delete;

  const v1::Plan& plan() const { return built_->choice.plan(); }
  // The buffers and images that a launch is given, as indexes into the plan's arguments.
  std::span<const int> memories() const { return memories_; }

  bool has_scalar(std::string_view name) const;
  // These throw if there is no such scalar.
  const v1::PlanArgument& scalar(std::string_view name) const;
  void set_scalar(std::string_view name, Bytes value);

  // Is handed the launcher that it replaces, whose work may not have ended.
  virtual void succeed(std::unique_ptr<Launcher> /*earlier*/) {}

 protected:
  const BuiltChoice& built() const { return *built_; }
  // A scalar's bytes. They stay at one address.
  std::span<char> value(int argument) { return values_[argument]; }
  virtual void on_scalar_change(int /*argument*/) {}

  // Throws unless there is one handle for each of memories(), and none is null.
  template <typename Handle>
  void check_given(std::span<const Handle> handles) const {
    if (handles.size() != memories_.size()) refuse_count(handles.size());
    for (size_t i = 0; i < handles.size(); ++i) {
      if (handles[i] == Handle{}) refuse_null(memories_[i]);
    }
  }

 private:
  int find_scalar(std::string_view name) const;
  int need_scalar(std::string_view name) const;
  [[noreturn]] void refuse_count(size_t given) const;
  [[noreturn]] void refuse_null(int argument) const;

  const Built built_;
  std::vector<int> memories_;
  std::vector<std::string> values_;
};

}  // namespace shortlist::client
