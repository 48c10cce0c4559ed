#include "althing/membership/keep_alive.hpp"

#include "althing/coordination/kept_session.hpp"
#include "althing/detail/check.hpp"
#include "althing/detail/conversions.hpp"
#include "althing/detail/names.hpp"
#include "althing/detail/rejections.hpp"

namespace althing::detail {

keep_alive::keep_alive(const node_context& node, caller& registry,
                       observer renewed)
  : node_(node), registry_(registry), renewed_(std::move(renewed)),
    incarnation_(node.process.value), salt_(new_salt(*node.env)) {
}

void keep_alive::set_job_types(std::vector<std::string> types) {
  job_types_ = std::move(types);
  join_soon();
}

void keep_alive::begin_leaving() {
  is_leaving_ = !job_types_.empty();
  if (is_leaving_ && session_)
    join_soon();
}

void keep_alive::join_soon() {
  has_news_ = true;
  if (next_at_ != never)
    next_at_ = node_.now();
}

void keep_alive::run() {
  if (node_.now() < next_at_)
    return;
  next_at_ = never;
  if (leave_by_ == never)
    join();
  else
    close_session();
}

instant keep_alive::deadline() const {
  return std::min(next_at_, leave_by_);
}

void keep_alive::join() {
  node_.incarnation = incarnation_.value;
  pb::Request request;
  if (session_)
    request.set_session(make_secret(session_, salt_));
  auto& join = *request.mutable_join();
  join.mutable_session()->set_ttl_ms(to_milliseconds(node_.member_ttl));
  join.mutable_session()->set_salt(salt_);
  auto& member = *join.mutable_member();
  member.set_incarnation(incarnation_.value);
  member.set_address(node_.self.address());
  member.set_http(node_.self.http());
  *member.mutable_labels() = to_pb(node_.labels);
  member.set_process(node_.process.value);
  member.set_max_level(node_.max_level.value);
  member.set_release(std::string{own_release()});
  for (const auto& type : job_types_)
    member.add_job_types(type);
  join.set_leaving(is_leaving_);
  has_news_ = false;
  registry_.call(std::move(request),
                 [this, sent_at = node_.now(),
                  boot_time = node_.env->boot_time()](pb::Reply& reply) {
                   on_joined(reply, sent_at, boot_time);
                   if (leave_by_ != never || has_news_)
                     next_at_ = node_.now();
                 });
}

void keep_alive::on_joined(const pb::Reply& reply, instant sent_at,
                           instant sent_at_boot_time) {
  if (!reply.has_error()) {
    session_ = session_id{reply.session().id()};
    next_at_ = sent_at + node_.member_ttl / 3;
    has_reported_wait_ = false;
    renewed_({session_, make_secret(session_, salt_), node_.member_ttl},
             sent_at_boot_time + safe_part_of(node_.member_ttl));
    return;
  }
  next_at_ = node_.now() + task_retry_delay;
  switch (code_of(reply.error())) {
    case errc::session_expired:
      node_.log->warn("this member's session expired; joining again");
      session_ = session_id{};
      renewed_({}, {});
      salt_ = new_salt(*node_.env);
      incarnation_ = althing::incarnation{node_.env->random_id()};
      next_at_ = node_.now();
      break;
    case errc::not_owner:
      if (!std::exchange(has_reported_wait_, true))
        node_.log->warn("waiting for the earlier member named {} to expire",
                        node_.self.name());
      break;
    case errc::invalid_argument:
      throw fatal_error{"cannot join: the " + reply.error().message()};
    default:
      break;
  }
}

void keep_alive::leave(bool closes_session) {
  closes_session_ = closes_session;
  leave_by_ = std::min(leave_by_, node_.now() + leave_limit);
  if (next_at_ != never)
    next_at_ = node_.now();
}

void keep_alive::close_session() {
  if (!session_ || !closes_session_) {
    hand_over();
    return;
  }
  session current{session_, make_secret(session_, salt_)};
  registry_.call(to_pb(close_session_request{current}),
                 [this](pb::Reply&) { hand_over(); });
}

void keep_alive::hand_over() {
  // A node that does not lead is refused at once.
  registry_.call(to_pb(transfer_request{.options = {.forward = false}}),
                 [this](pb::Reply&) { has_left_ = true; });
}

} // namespace althing::detail
