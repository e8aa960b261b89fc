#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "kernels/program/plan.h"
#include "server/worker/fill.h"
#include "server/worker/profiling/change_detector.h"
#include "server/worker/profiling/device_contents.h"

namespace shortlist::worker {

// A problem's buffers and images on the device, with what each holds before a run.
class ProblemBuffers {
 public:
  // Fills them and runs the set-up kernels. Throws BadInput if either fails.
  ProblemBuffers(const Context& context, const Prepare& request, const Announce& announce);

  const kernels::Task& task() const { return task_; }
  const std::map<std::string, DeviceMemory>& memories() const { return memories_; }
  DeviceMemory& memory(const std::string& name) { return memories_.at(name); }
  const std::vector<kernels::Memory>& outputs() const { return outputs_; }
  // Whether it is an output that neither a fill nor the set-up gives contents.
  bool is_poisoned(const std::string& name) const { return poisoned_.contains(name); }
  // The typical magnitudes of the floating-point memories that have contents.
  std::vector<double> operands() const;

  // What a memory holds now. It is valid until the next run.
  DeviceContents contents(const std::string& name);
  // These two are kept on the device, if they are large and it has room.
  std::unique_ptr<Contents> copy_contents(const std::string& name);
  std::unique_ptr<Contents> expected_data(const kernels::Memory& output);

  // Call it before each run. It restores the spec's outputs.
  void start_run();
  void restore_check_outputs() const;
  // Restores the inputs that have changed, and returns the first change.
  std::optional<Change> restore_inputs();
  // The runs that have started since then, any of which may have changed an input.
  size_t runs_on_inputs() const { return runs_on_inputs_; }
  bool has_changed(const std::string& name);

  // Where a kernel wrote outside one of these or of the scratch buffers, if it did.
  std::optional<std::string> guard_damage(const std::map<std::string, DeviceMemory>& scratch) const;

 private:
  void load(const kernels::Memory& memory, const std::vector<kernels::Memory>& all,
            const Announce& announce);
  void set_up(const Announce& announce);
  // Whether it has been given initial contents other than poison.
  bool is_filled(const std::string& name) const;
  bool is_large(const v1::PlanArgument& layout) const;
  bool keeps_on_device(const v1::PlanArgument& layout) const;
  bool try_fill_on_device(const kernels::Memory& memory, const v1::Fill& contents,
                          const Buffer& buffer) const;
  // `copy_of` takes the initial contents of its source. This and `read` use the staging area.
  std::span<const std::byte> generate(const kernels::Memory& memory, const v1::Fill& contents);
  Components read(const std::string& name);

  const Context& context_;
  kernels::Task task_;
  BlobFiles blobs_;
  Staging staging_;
  // For the expected contents, which are read side by side with the present ones.
  Staging expected_staging_;
  bool has_buffer_kernels_ = false;
  bool has_room_for_expected_ = false;
  ChangeDetector detector_;
  std::map<std::string, DeviceMemory> memories_;
  std::vector<kernels::Memory> outputs_;
  std::set<std::string> poisoned_;
  std::map<std::string, std::vector<double>> magnitudes_;
  std::vector<const DeviceMemory*> inputs_;
  std::vector<const DeviceMemory*> own_outputs_;
  std::vector<const DeviceMemory*> check_outputs_;
  size_t runs_on_inputs_ = 0;
};

}  // namespace shortlist::worker
