#include <gmock/gmock.h>

#include <atomic>
#include <deque>

#include "server/measure/interference_detector.h"
#include "server/jobs/single_flight.h"
#include "server/devices/device_queue.h"

namespace shortlist::server {
namespace {

using Ticket = Turns::Ticket;

TEST(Turns, GoRoundTheClients) {
  Turns turns(8);
  std::vector<std::unique_ptr<Ticket>> tickets;
  const std::string clients = "aaabcb";
  for (const char client : clients)
    tickets.push_back(std::make_unique<Ticket>(turns, std::string(1, client)));
  std::string order;
  while (turns.is_taken()) {
    const auto holder =
        std::ranges::find_if(tickets, [](const auto& one) { return one && one->has_turn(); });
    order += clients.at(holder - tickets.begin());
    holder->reset();
  }
  EXPECT_EQ(order, "abcaba");
}

TEST(Turns, AreBoundedForAllAndForEach) {
  Turns turns(4);
  std::deque<Ticket> tickets;
  for (const char* client : {"holder", "a", "a"}) tickets.emplace_back(turns, client);
  EXPECT_THROW(tickets.emplace_back(turns, "a"), Busy);
  for (const char* client : {"b", "c"}) tickets.emplace_back(turns, client);
  EXPECT_THROW(tickets.emplace_back(turns, "d"), Busy);
  EXPECT_EQ(turns.waiting(), 4);
}

TEST(Turns, HaveOneHolderAtATime) {
  Turns turns(64);
  int unguarded = 0;
  std::vector<std::jthread> threads(6);
  for (size_t i = 0; i < threads.size(); ++i) {
    threads[i] = std::jthread([&, client = std::to_string(i % 3)] {
      for (int round = 0; round < 50; ++round) {
        Ticket ticket(turns, client);
        ticket.await_turn({});
        ticket.give_way();
        ticket.await_turn({});
        const int seen = unguarded;
        std::this_thread::yield();
        unguarded = seen + 1;
      }
    });
  }
  threads.clear();
  EXPECT_EQ(unguarded, 300);
}

// The leader ends in `ending`, once the follower is waiting. Returns the follower's outcome.
Flights::Outcome follow(const std::function<v1::Choice()>& ending) {
  Flights flights;
  std::atomic<bool> leads = false;
  std::atomic<bool> follows = false;
  [[maybe_unused]] const auto leader = std::async(std::launch::async, [&] {
    flights.run("key", {}, [&] {
      leads = true;
      Caller().poll([&] { return follows.load(); });
      return ending();
    });
  });
  Caller().poll([&] { return leads.load(); });
  const Caller follower{.is_gone = [&] {
    follows = true;
    return false;
  }};
  return flights.run("key", follower, [] { return v1::Choice(); });
}

TEST(Flights, ShareAChoiceOrAnError) {
  const Flights::Outcome outcome = follow([] {
    v1::Choice choice;
    choice.set_kernel("the leader's");
    return choice;
  });
  EXPECT_TRUE(outcome.is_shared);
  EXPECT_EQ(outcome.choice.kernel(), "the leader's");
  EXPECT_THROW(follow([]() -> v1::Choice { throw std::domain_error("bad"); }), std::domain_error);
}

TEST(Flights, OutliveACancelledLeader) {
  EXPECT_FALSE(follow([]() -> v1::Choice { throw Cancelled(); }).is_shared);
}

v1::Trial timed(double median_ms, double least_ms) {
  v1::Trial trial;
  trial.set_time_ms(median_ms);
  for (const double time_ms : {least_ms, median_ms, median_ms}) trial.add_times_ms(time_ms);
  return trial;
}

TEST(Control, MarksAWideSpread) {
  EXPECT_TRUE(Control(/*is_cpu=*/false).is_wide({}, timed(2, 1)));
  EXPECT_FALSE(Control(/*is_cpu=*/false).is_wide({}, timed(1.05, 1)));
}

TEST(Control, AllowsForTheHostBetweenShortLaunches) {
  v1::Plan plan;
  plan.add_launches();
  EXPECT_TRUE(Control(/*is_cpu=*/false).is_wide(plan, timed(0.019, 0.0095)));
  plan.add_launches();
  EXPECT_FALSE(Control(/*is_cpu=*/false).is_wide(plan, timed(0.019, 0.0095)));
}

TEST(Control, IsLongEnoughToFeelOtherWork) {
  Control control(/*is_cpu=*/false);
  std::string timed_last;
  const auto finish = [&](const std::string& name, double time_ms) {
    v1::Plan plan;
    plan.mutable_program()->set_id(name);
    control.is_disturbed(plan, timed(time_ms, time_ms), [&](const v1::Plan& chosen) {
      timed_last = chosen.program().id();
      return timed_last == "first" ? 0.1 : 4;
    });
  };
  finish("first", 0.1);
  finish("fitting", 4);
  finish("endless", 900);
  timed_last.clear();
  while (timed_last.empty()) finish("fast", 0.01);
  EXPECT_EQ(timed_last, "fitting");
}

TEST(Control, MarksTrialsWhileItDrifts) {
  Control control(/*is_cpu=*/false);
  // So short that the control is due again at once.
  const double usual_ms = 1e-9;
  const auto is_disturbed = [&](double control_ms) {
    return control.is_disturbed({}, timed(usual_ms, usual_ms),
                                [&](const v1::Plan&) { return control_ms; });
  };
  EXPECT_FALSE(is_disturbed(usual_ms));
  EXPECT_FALSE(control.take_doubt_unix_ms());
  EXPECT_TRUE(is_disturbed(1));
  EXPECT_TRUE(control.take_doubt_unix_ms());
  EXPECT_FALSE(is_disturbed(usual_ms));
}

}  // namespace
}  // namespace shortlist::server
