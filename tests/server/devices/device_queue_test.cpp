#include <gmock/gmock.h>

#include <deque>

#include "server/devices/device_queue.h"

namespace shortlist::server {
namespace {

using Ticket = DeviceQueue::Ticket;

TEST(DeviceQueue, GoesRoundTheClients) {
  DeviceQueue queue(8);
  std::vector<std::unique_ptr<Ticket>> tickets;
  const std::string clients = "aaabcb";
  for (const char client : clients)
    tickets.push_back(std::make_unique<Ticket>(queue, std::string(1, client)));
  std::string order;
  while (queue.is_taken()) {
    const auto holder =
        std::ranges::find_if(tickets, [](const auto& one) { return one && one->has_turn(); });
    order += clients.at(holder - tickets.begin());
    holder->reset();
  }
  EXPECT_EQ(order, "abcaba");
}

TEST(DeviceQueue, IsBoundedForAllAndForEach) {
  DeviceQueue queue(4);
  std::deque<Ticket> tickets;
  for (const char* client : {"holder", "a", "a"}) tickets.emplace_back(queue, client);
  EXPECT_THROW(tickets.emplace_back(queue, "a"), Busy);
  for (const char* client : {"b", "c"}) tickets.emplace_back(queue, client);
  EXPECT_THROW(tickets.emplace_back(queue, "d"), Busy);
  EXPECT_EQ(queue.waiting(), 4);
}

TEST(DeviceQueue, GivesWayToAnotherClient) {
  DeviceQueue queue(4);
  Ticket first(queue, "a");
  const Ticket second(queue, "b");
  first.give_way();
  EXPECT_TRUE(second.has_turn());
}

TEST(DeviceQueue, HasOneHolderAtATime) {
  DeviceQueue queue(64);
  int unguarded = 0;
  std::vector<std::jthread> threads(6);
  for (size_t i = 0; i < threads.size(); ++i) {
    threads[i] = std::jthread([&, client = std::to_string(i % 3)] {
      for (int round = 0; round < 50; ++round) {
        Ticket ticket(queue, client);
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

}  // namespace
}  // namespace shortlist::server
