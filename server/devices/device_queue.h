#pragma once

#include <condition_variable>
#include <cstddef>
#include <list>
#include <mutex>
#include <string>

#include "server/base/request_context.h"

namespace shortlist::server {

// The queue for one device. Clients take turns in a ring, and each one's requests go in order.
class DeviceQueue {
 public:
  // A place in the queue.
  class Ticket {
   public:
    // Throws Busy if the queue, or the client's share of it, is full.
    Ticket(DeviceQueue& queue, const std::string& client);
    ~Ticket();
    Ticket(const Ticket&) = delete;
    Ticket& operator=(const Ticket&) = delete;

    bool has_turn() const;
    void await_turn(const RequestContext& caller) const;
    // These are for the ticket that has the turn. With give_way, each other client that is waiting
    // goes once before it has the turn again.
    bool keeps_others_waiting() const;
    void give_way();

   private:
    DeviceQueue& queue_;
    std::string client_;
  };

  // So many may wait, and half of them for one client.
  explicit DeviceQueue(size_t capacity) : capacity_(capacity) {}

  size_t waiting() const;
  bool is_taken() const;

 private:
  // One client's tickets. It is never empty.
  struct Line {
    std::string client;
    std::list<const Ticket*> tickets;
  };

  const Ticket* holder() const { return lines_.front().tickets.front(); }
  void rotate() { lines_.splice(lines_.end(), lines_, lines_.begin()); }

  size_t capacity_;
  mutable std::mutex mutex_;
  std::condition_variable moved_;
  std::list<Line> lines_;
  size_t tickets_ = 0;
};

}  // namespace shortlist::server
