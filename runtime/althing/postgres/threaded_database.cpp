// Gives a database two connections, each with a thread. So no actor waits for a
// name or for the server, and no read waits for a commit to be synced.

#include "althing/detail/check.hpp"
#include "althing/postgres/component.hpp"
#include "althing/postgres/exit_wait.hpp"
#include "althing/postgres/transactions.hpp"
#include "althing/system/descriptor.hpp"

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <optional>

#include <poll.h>
#include <sys/eventfd.h>

namespace althing::detail::postgres {

namespace {

struct request {
  database::request_id id;
  cluster_id cluster;
  database::operation wanted;
};

/// Runs one transaction at a time, which any pooler can follow. Its thread
/// shares it, as nothing can end a wait for a connection.
class worker {
public:
  worker(target to, database::listener tell)
    : target_(std::move(to)), tell_(std::move(tell)) {
    if (!alarm_)
      throw fatal_error{"cannot create an eventfd: " + errno_text()};
  }

  void add(request next) {
    std::unique_lock lock{mutex_};
    queue_.push_back(std::move(next));
    lock.unlock();
    has_news_.notify_one();
  }

  void reset() {
    std::lock_guard lock{mutex_};
    queue_.clear();
    if (std::exchange(is_wanted_, false))
      ::eventfd_write(alarm_.get(), 1);
  }

  /// Returns whether the thread is sure to end at once.
  bool stop() {
    reset();
    std::lock_guard lock{mutex_};
    tell_ = nullptr;
    has_news_.notify_one();
    return !is_connecting_;
  }

  void run() {
    while (auto next = take()) {
      database::answer given;
      try {
        given = serve(*next);
      } catch (const failure& failed) {
        server_.reset();
        given.failure = failed.what();
        // A pooler has lost a prepared statement, or has shared one.
        if (failed.sqlstate == "26000" || failed.sqlstate == "42P05")
          names_statements_ = false;
      }
      given.id = next->id;
      std::lock_guard lock{mutex_};
      is_connecting_ = false;
      if (std::exchange(is_wanted_, false))
        tell_(std::move(given));
    }
    server_.reset();
  }

private:
  std::optional<request> take() {
    std::unique_lock lock{mutex_};
    has_news_.wait(lock, [this] { return !queue_.empty() || !tell_; });
    if (!tell_)
      return std::nullopt;
    auto next = std::move(queue_.front());
    queue_.pop_front();
    is_wanted_ = true;
    return next;
  }

  /// Returns whether the request is still wanted.
  bool set_connecting(bool is_connecting) {
    std::lock_guard lock{mutex_};
    is_connecting_ = is_connecting;
    return is_wanted_;
  }

  database::answer serve(const request& next) {
    if (!server_ || !server_->is_alive()) {
      server_.reset();
      if (!set_connecting(true))
        return {};
      server_.emplace(target_, names_statements_);
      if (!set_connecting(false))
        return {};
    }
    return transact(
      *server_, [this](int socket, short events) { wait(socket, events); },
      next.cluster, next.wanted);
  }

  // The session bounds this wait, by a `reset`.
  void wait(int socket, short events) {
    std::array<pollfd, 2> watched{
      {{socket, events, 0}, {alarm_.get(), POLLIN, 0}}};
    ::poll(watched.data(), watched.size(), -1);
    if (watched[1].revents == 0)
      return;
    eventfd_t count = 0;
    ::eventfd_read(alarm_.get(), &count);
    std::lock_guard lock{mutex_};
    if (!is_wanted_)
      throw failure{"the transaction was given up"};
  }

  const target target_;
  const descriptor alarm_{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  std::optional<connection> server_;
  bool names_statements_ = true;

  std::mutex mutex_;
  std::condition_variable has_news_;
  /// Empty once it has stopped.
  database::listener tell_;
  std::deque<request> queue_;
  /// A request is being served, and has not been given up.
  bool is_wanted_ = false;
  bool is_connecting_ = false;
};

class threaded_database : public database {
public:
  explicit threaded_database(target to) : target_(std::move(to)) {
  }

  ~threaded_database() override {
    for (auto& [work, thread] : lanes_) {
      if (work && work->stop())
        thread.wait();
      else if (work)
        await_at_exit(std::move(thread));
    }
  }

  std::string label() const override {
    return target_.label;
  }

  void listen(listener tell) override {
    tell_ = std::move(tell);
  }

  void start(request_id id, cluster_id cluster, operation wanted) override {
    auto& [work, thread] = lanes_.at(is_write(wanted) ? 1 : 0);
    if (!work) {
      auto made = std::make_shared<worker>(target_, tell_);
      // The worker must not last as long as the future, which keeps this.
      thread = std::async(std::launch::async, [made]() mutable noexcept {
        std::exchange(made, nullptr)->run();
      });
      work = std::move(made);
    }
    work->add({id, cluster, std::move(wanted)});
  }

  void reset() override {
    for (auto& [work, thread] : lanes_)
      if (work)
        work->reset();
  }

private:
  target target_;
  listener tell_;
  /// For reads, and for writes.
  std::array<std::pair<std::shared_ptr<worker>, std::future<void>>, 2> lanes_;
};

} // namespace

} // namespace althing::detail::postgres

void althing_postgres_component(
  const std::string& uri, const std::string& node,
  std::unique_ptr<althing::detail::database>& result) {
  namespace postgres = althing::detail::postgres;
  result = std::make_unique<postgres::threaded_database>(
    postgres::target{uri, node});
}
