#include "althing/journal/raft/enlistment.hpp"

#include "althing/detail/check.hpp"
#include "althing/detail/rejections.hpp"

namespace althing::detail {

namespace {

constexpr timespan retry_delay = 250ms;

/// The first answer was a success, but the log may be long.
constexpr timespan reminder_delay = 5s;

} // namespace

void enlistment::set_uplink(link_ptr uplink) {
  uplink_ = std::move(uplink);
  ask_at_ = node_.now();
}

void enlistment::on_replies(const pb::Replies& replies) {
  for (const auto& reply : replies.replies()) {
    auto code = code_of(reply.error());
    if (code == errc::forbidden || code == errc::too_large
        || code == errc::invalid_argument)
      throw fatal_error{"cannot join as a voter: " + reply.error().message()};
    ask_at_ = node_.now() + (reply.has_error() ? retry_delay : reminder_delay);
    if (reply.has_error()
        && std::exchange(complaint_, reply.error().message())
             != reply.error().message())
      node_.log->warn("waiting to be taken in as a voter: {}", complaint_);
  }
}

instant enlistment::run() {
  if (!uplink_)
    return never;
  if (node_.now() >= ask_at_) {
    ask_at_ = never;
    pb::Frame frame;
    auto& request = *frame.mutable_requests()->add_requests();
    request.set_id(++last_request_);
    request.mutable_change_voters()->set_address(node_.self.address());
    uplink_->send(std::move(frame));
  }
  return ask_at_;
}

} // namespace althing::detail
