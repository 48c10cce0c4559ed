#include "althing/host/lifeline.hpp"

#include "althing/detail/caf_error.hpp"
#include "althing/shim/actors.hpp"

namespace althing::detail {

void lifeline::tie(const std::vector<caf::actor>& actors,
                   std::function<void()> after_last) {
  after_last_ = std::move(after_last);
  actors_ = actors;
  running_ = actors.size();
  for (const auto& each : actors)
    shim::after_exit(each,
                     [self = shared_from_this()](const caf::error& reason) {
                       self->on_ended(reason);
                     });
}

void lifeline::end_all() {
  std::unique_lock lock{mutex_};
  auto actors = std::exchange(actors_, {});
  lock.unlock();
  for (const auto& each : actors)
    caf::anon_send_exit(each, caf::exit_reason::user_shutdown);
}

void lifeline::on_ended(const caf::error& reason) {
  std::unique_lock lock{mutex_};
  // The membership actor ends without an error once it has taken leave.
  auto is_failure = reason && !actors_.empty();
  auto on_failure = is_failure ? std::exchange(on_failure_, nullptr) : nullptr;
  lock.unlock();
  end_all();
  if (on_failure)
    on_failure(to_caf_error(from_caf_error(reason)));
  lock.lock();
  if (--running_ > 0)
    return;
  if (auto finish = std::exchange(after_last_, nullptr))
    finish();
  all_ended_.notify_all();
}

bool lifeline::wait(timespan limit) {
  std::unique_lock lock{mutex_};
  return running_ == 0
         || (limit > timespan::zero()
             && all_ended_.wait_for(lock, limit,
                                    [this] { return running_ == 0; }));
}

} // namespace althing::detail
