#include "althing/hosting/count_saver.hpp"

#include "althing/coordination/task.hpp"
#include "althing/detail/rejections.hpp"

namespace althing::detail {

void count_saver::save() {
  is_due_ = is_busy_;
  if (is_busy_ || registry_.is_closed())
    return;
  registry_.cancel_timer(timer_);
  timer_ = registry_.after(interval, [this] { save(); });
  if (!lease_.session.id || lease_.session.id == expired_)
    return;
  auto request = lease_.request();
  *request.mutable_save_counts() = ledger_.begin_save();
  // Only the journal's answer tells whether the counts may be saved anew.
  request.set_timeout_ms(static_cast<uint32_t>(limits::max_timeout.count()));
  is_busy_ = !request.save_counts().counts().empty();
  if (is_busy_)
    send(request, false);
}

void count_saver::send(const pb::Request& request, bool is_in_doubt) {
  registry_.call(request, [this, request, is_in_doubt](const pb::Reply& reply) {
    auto code = code_of(reply.error());
    if (reply.has_error() && code != errc::session_expired) {
      registry_.after(
        task_retry_delay,
        [this, request, doubt = is_in_doubt || code == errc::outcome_unknown] {
          send(request, doubt);
        });
      return;
    }
    if (reply.has_error())
      expired_ = session_id{request.save_counts().session()};
    // What may have been saved is dropped rather than counted twice.
    ledger_.end_save(reply.has_error() && !is_in_doubt);
    is_busy_ = false;
    if (is_due_)
      save();
  });
}

} // namespace althing::detail
