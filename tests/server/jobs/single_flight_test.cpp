#include "server/jobs/single_flight.h"

#include <gmock/gmock.h>

#include <atomic>

namespace shortlist::server {
namespace {

// The leader ends in `ending`, once the follower is waiting. Returns the follower's outcome.
SingleFlight::Outcome follow(const std::function<v1::Choice()>& ending) {
  SingleFlight single_flight;
  std::atomic<bool> leads = false;
  std::atomic<bool> follows = false;
  [[maybe_unused]] const auto leader = std::async(std::launch::async, [&] {
    single_flight.run("key", {}, [&] {
      leads = true;
      RequestContext().poll([&] { return follows.load(); });
      return ending();
    });
  });
  RequestContext().poll([&] { return leads.load(); });
  const RequestContext follower{.is_gone = [&] {
    follows = true;
    return false;
  }};
  return single_flight.run("key", follower, [] { return v1::Choice(); });
}

TEST(SingleFlight, SharesAChoiceOrAnError) {
  const SingleFlight::Outcome outcome = follow([] {
    v1::Choice choice;
    choice.set_kernel("the leader's");
    return choice;
  });
  EXPECT_TRUE(outcome.is_shared);
  EXPECT_EQ(outcome.choice.kernel(), "the leader's");
  EXPECT_THROW(follow([]() -> v1::Choice { throw std::domain_error("bad"); }), std::domain_error);
}

TEST(SingleFlight, OutlivesACancelledLeader) {
  EXPECT_FALSE(follow([]() -> v1::Choice { throw Cancelled(); }).is_shared);
}

}  // namespace
}  // namespace shortlist::server
