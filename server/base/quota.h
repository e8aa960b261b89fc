#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <string>

#include "server/base/request_context.h"

namespace shortlist::server {

// How many requests may do something at the same time.
class Quota {
  struct GiveBack {
    void operator()(Quota* quota) const { --quota->taken_; }
  };

 public:
  using Share = std::unique_ptr<Quota, GiveBack>;

  // `what` follows the size in the refusal.
  Quota(size_t size, const char* what) : size_(size), what_(what) {}

  // Throws Busy if none is left.
  Share take() {
    Share share = try_take();
    if (!share) throw Busy(std::to_string(size_) + " " + what_ + " already: ask again later");
    return share;
  }

  Share await(const RequestContext& caller) {
    Share share;
    caller.poll([&] { return (share = try_take()) != nullptr; }, std::chrono::milliseconds(2));
    return share;
  }

 private:
  Share try_take() {
    for (size_t taken = taken_; taken < size_;) {
      if (taken_.compare_exchange_weak(taken, taken + 1)) return Share(this);
    }
    return nullptr;
  }

  size_t size_;
  const char* what_;
  std::atomic<size_t> taken_ = 0;
};

}  // namespace shortlist::server
