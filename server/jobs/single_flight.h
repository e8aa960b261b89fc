#pragma once

#include <functional>
#include <future>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "server/base/quota.h"
#include "server/base/request_context.h"
#include "shortlist/v1/choice.pb.h"

namespace shortlist::server {

// Makes identical requests that are in flight together into one.
class SingleFlight {
 public:
  static constexpr size_t kMaxFollowers = 256;

  struct Outcome {
    v1::Choice choice;
    // Another request did the work.
    bool is_shared = false;
  };

  // Calls `lead`, unless a request with this key is doing so already: then this one gets its choice
  // or its error. If the leader was cancelled, late or refused, a follower takes over.
  Outcome run(const std::string& key, const RequestContext& caller,
              const std::function<v1::Choice()>& lead);

 private:
  std::optional<v1::Choice> follow(const std::shared_future<v1::Choice>& call,
                                   const RequestContext& caller);

  std::mutex mutex_;
  std::map<std::string, std::shared_future<v1::Choice>> calls_;
  Quota followers_{kMaxFollowers, "requests are waiting for identical ones"};
};

}  // namespace shortlist::server
