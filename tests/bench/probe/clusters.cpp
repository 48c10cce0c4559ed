// One thread and one event loop, whichever system is measured.

#include "measures.hpp"

#include <csignal>
#include <random>
#include <thread>

#include <poll.h>

namespace althing::probe {

namespace {

using connections = std::vector<std::unique_ptr<connection>>;

/// Bounds every wait for a server.
constexpr timespan patience = 40s;

/// Sends what is queued, waits, and takes in what has arrived.
void pump(const connections& all, int wait_ms) {
  std::vector<pollfd> watched;
  for (const auto& each : all) {
    each->flush();
    auto events = each->has_output() ? POLLIN | POLLOUT : POLLIN;
    watched.push_back(
      {each->is_broken() ? -1 : each->fd(), static_cast<short>(events), 0});
  }
  ::poll(watched.data(), watched.size(), wait_ms);
  for (size_t at = 0; at < watched.size(); ++at)
    if ((watched[at].revents & ~POLLOUT) != 0)
      all[at]->receive();
}

template <class Member>
size_t count(const connections& all, Member holds) {
  size_t found = 0;
  for (const auto& each : all)
    found += ((*each).*holds)() ? 1 : 0;
  return found;
}

connections dial(const nodes& to) {
  connections all;
  for (auto port : to.ports)
    all.push_back(to.dial(port));
  return all;
}

connections connect(const nodes& to) {
  auto all = dial(to);
  while (count(all, &connection::is_ready) < all.size()) {
    require(count(all, &connection::is_broken) == 0, "cannot connect");
    require(all.front()->age() < patience, "a node does not greet");
    pump(all, 100);
  }
  return all;
}

void hang_up(const connections& all) {
  for (const auto& each : all)
    if (each->is_ready())
      each->take_leave();
  pump(all, 20);
}

/// Tries every node each 10 ms, without waiting for earlier tries, so that the
/// result shows the cluster and not a client's back-off.
clock::time_point next_write(const nodes& to, operation kind,
                             connections& all) {
  auto key = key_count;
  auto began = clock::now();
  for (auto tick = began; clock::now() - began < patience; pump(all, 5)) {
    auto is_due = clock::now() >= tick;
    if (is_due)
      tick = clock::now() + 10ms;
    for (size_t at = 0; at < all.size(); ++at) {
      auto& each = all[at];
      for (const auto& reply : std::exchange(each->answers, {}))
        if (reply.has_succeeded)
          return clock::now();
      if (!each->is_ready()) {
        if (is_due && (each->is_broken() || each->age() > 1s))
          each = to.dial(to.ports[at]);
      } else if (each->in_flight() == 0 || (is_due && !each->is_ordered())) {
        each->submit(kind, kind == operation::create ? key : key % key_count);
        ++key;
      }
    }
  }
  throw std::runtime_error{"no write was acknowledged"};
}

} // namespace

timings load(const nodes& to, operation kind, size_t in_flight,
             timespan duration) {
  auto all = connect(to);
  auto window = in_flight / all.size();
  auto creates = kind == operation::create;
  std::minstd_rand random{1};
  timings result;
  auto sent = 0;
  for (auto began = clock::now();; pump(all, 100)) {
    result.elapsed = clock::now() - began;
    require(result.elapsed < duration + patience, "requests went unanswered");
    require(count(all, &connection::is_broken) == 0, "a connection was lost");
    for (const auto& each : all) {
      for (const auto& reply : each->answers) {
        if (reply.has_succeeded)
          result.took.add(reply.latency);
        else
          ++result.errors;
      }
      each->answers.clear();
      for (; each->in_flight() < window
             && (creates ? sent < key_count : result.elapsed < duration);
           ++sent)
        each->submit(kind,
                     creates ? sent : static_cast<int>(random() % key_count));
    }
    if (count(all, &connection::in_flight) == 0)
      break;
  }
  hang_up(all);
  return result;
}

clock::time_point first_write(const nodes& to) {
  auto all = dial(to);
  auto acknowledged_at = next_write(to, operation::create, all);
  hang_up(all);
  return acknowledged_at;
}

timespan fail_over(const nodes& survivors, pid_t leader, int signal) {
  auto all = connect(survivors);
  auto began = clock::now();
  require(leader > 1 && ::kill(leader, signal) == 0,
          "cannot signal the leader");
  // A signal takes time, and the old leader must not answer the first try.
  std::this_thread::sleep_for(10ms);
  return next_write(survivors, operation::write, all) - began;
}

} // namespace althing::probe
