#pragma once

#include <map>
#include <mutex>

#include "client/answer.h"

namespace shortlist::client {

// A client's latest answers. It is safe to share among threads.
class Memory {
 public:
  std::shared_ptr<Answer> recall(const std::string& key);
  // Returns the answer that is now under the key: an earlier one stays, unless `replace` is set.
  std::shared_ptr<Answer> remember(const std::string& key, std::shared_ptr<Answer> answer,
                                   bool replace);

  // Those for the same kernel, context and device, newest first.
  std::vector<std::shared_ptr<Answer>> related(const Question& question);

 private:
  struct Entry {
    std::shared_ptr<Answer> answer;
    uint64_t last_use = 0;
  };

  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
  uint64_t uses_ = 0;
};

// Of the timed answers, the one whose problem is most like the task's and whose config is valid for
// it. Null if none has the same options.
Built nearest_timed(const std::vector<std::shared_ptr<Answer>>& answers, const kernels::Task& task);

}  // namespace shortlist::client
