#include "server/devices/device_queue.h"

#include <fmt/core.h>

#include <algorithm>

namespace shortlist::server {

Turns::Ticket::Ticket(Turns& turns, const std::string& client) : turns_(turns), client_(client) {
  const std::scoped_lock lock(turns.mutex_);
  auto line = std::ranges::find(turns.lines_, client, &Line::client);
  const bool is_new = line == turns.lines_.end();
  const size_t own = is_new ? 0 : line->tickets.size() - (line == turns.lines_.begin() ? 1 : 0);
  if (turns.tickets_ > turns.capacity_ || (own > 0 && 2 * own >= turns.capacity_)) {
    throw Busy(fmt::format(
        "the device's queue is full: it holds {} requests, and half of that for one client. Ask "
        "again later, or raise the daemon's --max-queue",
        turns.capacity_));
  }
  if (is_new) line = turns.lines_.insert(line, {client, {}});
  line->tickets.push_back(this);
  ++turns.tickets_;
}

Turns::Ticket::~Ticket() {
  const std::scoped_lock lock(turns_.mutex_);
  const auto line = std::ranges::find(turns_.lines_, client_, &Line::client);
  if (turns_.holder() == this) turns_.rotate();
  line->tickets.remove(this);
  if (line->tickets.empty()) turns_.lines_.erase(line);
  --turns_.tickets_;
  turns_.moved_.notify_all();
}

bool Turns::Ticket::has_turn() const {
  const std::scoped_lock lock(turns_.mutex_);
  return turns_.holder() == this;
}

void Turns::Ticket::await_turn(const Caller& caller) const {
  while (true) {
    caller.check();
    std::unique_lock lock(turns_.mutex_);
    if (turns_.moved_.wait_for(lock, kPollInterval, [&] { return turns_.holder() == this; }))
      return;
  }
}

bool Turns::Ticket::keeps_others_waiting() const {
  const std::scoped_lock lock(turns_.mutex_);
  return turns_.lines_.size() > 1;
}

void Turns::Ticket::give_way() {
  const std::scoped_lock lock(turns_.mutex_);
  turns_.rotate();
  turns_.moved_.notify_all();
}

size_t Turns::waiting() const {
  const std::scoped_lock lock(mutex_);
  return std::max<size_t>(tickets_, 1) - 1;
}

bool Turns::is_taken() const {
  const std::scoped_lock lock(mutex_);
  return tickets_ > 0;
}

}  // namespace shortlist::server
