#pragma once

#include <map>
#include <mutex>

#include "client/core/answer.h"

namespace shortlist::client {

// A client's latest answers. It is safe to share among threads.
class AnswerCache {
 public:
  struct Key {
    // The kernel, the context and the device.
    std::string family;
    // The problem and the search.
    std::string member;

    auto operator<=>(const Key&) const = default;
  };

  std::shared_ptr<Answer> recall(const Key& key);
  // Returns the answer that is now under the key: an earlier one stays, unless `replace` is set.
  std::shared_ptr<Answer> remember(const Key& key, std::shared_ptr<Answer> answer, bool replace);

  // Those of the same family, newest first.
  std::vector<std::shared_ptr<Answer>> related(const Key& key);

 private:
  struct Entry {
    std::shared_ptr<Answer> answer;
    uint64_t last_use = 0;
  };

  std::mutex mutex_;
  std::map<Key, Entry> entries_;
  uint64_t uses_ = 0;
};

// Of the timed answers, the one whose problem is most like the task's and whose config is valid for
// it. One in doubt serves only its own problem. Null if none has the same options.
Built nearest_timed(const std::vector<std::shared_ptr<Answer>>& answers, const kernels::Task& task);

}  // namespace shortlist::client
