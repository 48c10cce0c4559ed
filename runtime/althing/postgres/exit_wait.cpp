#include "althing/postgres/exit_wait.hpp"

#include <chrono>
#include <cstdlib>
#include <mutex>
#include <vector>

#include <openssl/ssl.h>

namespace althing::detail::postgres {

namespace {

class stragglers {
public:
  /// Never destroyed, as that would join the threads without a bound.
  static stragglers& instance() {
    static auto* const only = new stragglers;
    return *only;
  }

  void add(std::future<void> thread) {
    std::lock_guard lock{mutex_};
    threads_.push_back(std::move(thread));
  }

  /// Joins those that end within that time.
  void reap(std::chrono::seconds patience) {
    auto deadline = std::chrono::steady_clock::now() + patience;
    std::lock_guard lock{mutex_};
    std::erase_if(threads_, [deadline](const auto& each) {
      return each.wait_until(deadline) == std::future_status::ready;
    });
  }

private:
  /// Enough for two hosts that hang, at the default `connect_timeout`.
  static constexpr std::chrono::seconds exit_patience{5};

  stragglers() {
    // Handlers run in reverse order, so OpenSSL must register its own first.
    ::OPENSSL_init_ssl(0, nullptr);
    std::atexit([] { instance().reap(exit_patience); });
  }

  std::mutex mutex_;
  std::vector<std::future<void>> threads_;
};

} // namespace

void await_at_exit(std::future<void> thread) {
  stragglers::instance().reap(std::chrono::seconds::zero());
  stragglers::instance().add(std::move(thread));
}

} // namespace althing::detail::postgres
