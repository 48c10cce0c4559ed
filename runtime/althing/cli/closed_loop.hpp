#pragma once

#include "althing/cli/latencies.hpp"
#include "althing/client.hpp"
#include "althing/error.hpp"

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <random>

namespace althing::detail::cli {

/// Keeps requests in flight through the public client: each answer brings the
/// next request, until there is none or the loop is stopped.
template <class Request>
class closed_loop {
public:
  using result = typename Request::result;

  /// Both are called on several threads at once.
  using source = std::function<std::optional<Request>(std::minstd_rand&)>;
  using judge = std::function<bool(const result&)>;

  struct tally {
    /// Of the requests that succeeded.
    latencies took;
    uint64_t errors = 0;
    /// Empty if the judge has refused all that failed.
    caf::error first_error;
  };

  closed_loop(const std::vector<client>& connections, size_t in_flight,
              source next, judge is_right = nullptr)
    : next_(std::move(next)), is_right_(std::move(is_right)),
      running_(in_flight) {
    slots_.reserve(in_flight);
    for (size_t each = 0; each < in_flight; ++each)
      slots_.push_back({&connections[each % connections.size()],
                        std::minstd_rand{std::random_device{}()},
                        {}});
    for (auto& each : slots_)
      send(each);
  }

  closed_loop(const closed_loop&) = delete;
  closed_loop& operator=(const closed_loop&) = delete;

  ~closed_loop() {
    finish();
  }

  /// Returns whether the last request has been answered.
  bool wait_for(timespan limit) {
    std::unique_lock lock{mutex_};
    return ended_.wait_for(lock, limit, [this] { return running_ == 0; });
  }

  bool has_failures() {
    std::lock_guard lock{mutex_};
    return tally_.errors > 0;
  }

  /// Sends no more, and waits for the answers, which come by their timeout.
  tally finish() {
    is_stopped_ = true;
    std::unique_lock lock{mutex_};
    ended_.wait(lock, [this] { return running_ == 0; });
    return tally_;
  }

private:
  using clock = std::chrono::steady_clock;

  struct slot {
    const client* connection;
    std::minstd_rand random;
    clock::time_point sent_at;
  };

  void send(slot& on) {
    auto request = is_stopped_ ? std::nullopt : next_(on.random);
    if (!request) {
      std::lock_guard lock{mutex_};
      if (--running_ == 0)
        ended_.notify_all();
      return;
    }
    on.sent_at = clock::now();
    on.connection->submit(std::move(*request),
                          [this, &on](const caf::expected<result>& outcome) {
                            count(clock::now() - on.sent_at, outcome);
                            send(on);
                          });
  }

  void count(timespan took, const caf::expected<result>& outcome) {
    auto has_succeeded = outcome && (!is_right_ || is_right_(*outcome));
    std::lock_guard lock{mutex_};
    if (has_succeeded) {
      tally_.took.add(took);
      return;
    }
    ++tally_.errors;
    if (!outcome && !tally_.first_error)
      tally_.first_error = outcome.error();
    // A client that has stopped would refuse each next request on the spot.
    if (!outcome && althing::code_of(outcome.error()) == errc::node_failed)
      is_stopped_ = true;
  }

  source next_;
  judge is_right_;
  std::vector<slot> slots_;
  std::atomic<bool> is_stopped_ = false;
  std::mutex mutex_;
  std::condition_variable ended_;
  size_t running_;
  tally tally_;
};

} // namespace althing::detail::cli
