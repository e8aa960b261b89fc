#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "server/devices/compile_pool.h"

namespace shortlist::server {

// Builds several configs as one program, which spares each the compiler's start-up.
class Packer {
 public:
  static constexpr size_t kMaxMembers = 8;

  struct Member {
    std::shared_ptr<const Build> pack;
    size_t index = 0;

    bool has_failed() const { return pack->is_done() && pack->outcome().status() != v1::Trial::OK; }
  };

  // Whether packing is measured to pay on the device, and is known to leave this plan as it is.
  static bool suits(const v1::Device& device, const v1::Plan& plan);

  Packer(CompilePool& compile_pool, datasets::Store& store, const Limits& limits)
      : compile_pool_(compile_pool), store_(store), limits_(limits) {}

  // For each plan, whose program has its id: its place in a pack, or nothing if it is better built
  // alone. A program that was packed before keeps its place.
  std::vector<std::optional<Member>> place(std::span<const v1::Plan> plans);

 private:
  void submit(std::span<const v1::Plan* const> plans);

  CompilePool& compile_pool_;
  datasets::Store& store_;
  Limits limits_;
  // It halves with each pack that fails.
  size_t most_members_ = kMaxMembers;
  std::vector<Member> unfinished_;
  // By the id of the member's own program.
  std::map<std::string, Member> members_;
};

}  // namespace shortlist::server
