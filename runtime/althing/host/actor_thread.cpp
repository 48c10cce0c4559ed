#include "althing/host/actor_thread.hpp"

#include <caf/blocking_actor.hpp>

namespace althing::detail {

std::shared_ptr<actor_thread> actor_thread::start(caf::actor_system& system) {
  auto thread = std::make_shared<actor_thread>(system);
  system.spawn([](caf::blocking_actor*,
                  const std::shared_ptr<actor_thread>& own) { own->run(); },
               thread);
  return thread;
}

void actor_thread::finish() {
  std::lock_guard lock{mutex_};
  is_finished_ = true;
  has_work_.notify_one();
}

// The job may be the last, so this is not touched once the lock is released.
void actor_thread::take(caf::resumable* job) {
  std::lock_guard lock{mutex_};
  jobs_.push_back(job);
  has_work_.notify_one();
}

caf::resumable* actor_thread::next() {
  std::unique_lock lock{mutex_};
  has_work_.wait(lock, [this] { return is_finished_ || !jobs_.empty(); });
  if (jobs_.empty())
    return nullptr;
  auto* job = jobs_.front();
  jobs_.pop_front();
  return job;
}

void actor_thread::run() {
  // Each actor limits its own turn.
  while (auto* job = next()) {
    if (job->resume(this, SIZE_MAX) == caf::resumable::resume_later)
      take(job);
    else
      intrusive_ptr_release(job);
  }
}

} // namespace althing::detail
