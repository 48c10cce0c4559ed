#include "althing/rights/rights_guard.hpp"

#include "althing/detail/conversions.hpp"
#include "althing/requests/operations.hpp"
#include "althing/requests/plain_request.hpp"
#include "althing/requests/request_table.hpp"
#include "althing/requests/rights.hpp"
#include "althing/rights/ownership.hpp"

namespace althing::detail {

namespace {

constexpr timespan review_interval = 10ms;

/// Such a worker would pass on the requests of anyone.
bool is_blind_relay(const link& from) {
  return from.role == pb::WORKER && !from.max_level;
}

/// One act may take many requests.
bool begins_an_act(const pb::Request& request) {
  return request.backup().id() == 0 && !request.has_await_rights();
}

} // namespace

rights_guard::rights_guard(const node_context& node,
                           std::function<void(pb::Frame)> send)
  : node_(node),
    registry_(*node.env, std::move(send), [this] { run_at_ = node_.now(); }) {
}

void rights_guard::receive(pb::Replies& replies) {
  registry_.receive(replies);
  run_at_ = node_.now();
}

rights_mirror& rights_guard::mirror() {
  if (!mirror_)
    mirror_ = rights_mirror::start(registry_, node_);
  return *mirror_;
}

bool rights_guard::applies_to(const link& from) const {
  return (from.proved || (node_.has_tls && !from.is_admin))
         && node_.role != pb::CLIENT
         && (from.role == pb::CLIENT || is_blind_relay(from));
}

bool rights_guard::may_check(const pb::Request& request,
                             instant arrived_at) const {
  const auto& table = *mirror_->table();
  if (arrived_at < mirror_->trusted_until())
    return true;
  if (!table.is_loaded())
    return false;
  // Renewals must not wait, and a stale read has asked for what the node has.
  if (priority_of(request) == priority::keep_alive || request.stale())
    return true;
  // A cluster that uses no rights goes on calling its jobs without a leader.
  return !has_leader_ && route_of(request) == request_route::router
         && !table.is_in_use();
}

bool rights_guard::must_hold(const link& from, const pb::Request& request) {
  if (!applies_to(from))
    return false;
  auto now = node_.now();
  // No write overtakes its caller's earlier ones, and nothing overtakes those
  // that are about to be let go.
  if (held_by_.contains(from.id) && priority_of(request) != priority::keep_alive
      && (is_write(request) || now < mirror_->trusted_until()))
    return true;
  if (operation_of(request).check_rights == anyone)
    return false;
  mirror().keep_trusted(now);
  return !may_check(request, now);
}

bool rights_guard::hold(const link_ptr& from, pb::Request& request) {
  if (held_.size() >= request_table::max_requests
      || held_weight_ >= request_table::max_weight)
    return false;
  auto now = node_.now();
  auto weight = request.ByteSizeLong();
  held_.push_back({from, std::move(request), now, weight});
  held_weight_ += weight;
  ++held_by_[from->id];
  review_at_ = std::min(review_at_, now + review_interval);
  return true;
}

rejection rights_guard::check_standing(const link& from) const {
  const auto& table = *mirror_->table();
  if (is_blind_relay(from) && table.is_in_use())
    return reject::with(errc::forbidden, checks_no_rights(from.name));
  if (from.proved && table.is_revoked(from.proved->fingerprint))
    return reject::with(errc::forbidden, "the certificate of "
                                           + permissions{from}.caller()
                                           + " is revoked");
  return std::nullopt;
}

rejection rights_guard::check(const link& from, pb::Request& request,
                              cluster_level level) {
  if (from.role == pb::CLIENT && node_.role != pb::CLIENT) {
    if (const auto& change = request.change_rights();
        !from.proved && (change.enforced() || change.has_revoke()))
      return reject::with(errc::unsafe_change,
                          "this takes TLS: without it, no caller has a name");
    mark_as_owned(request, from, level);
  }
  if (!applies_to(from))
    return std::nullopt;
  permissions caller{from, mirror().table().get()};
  auto refused = check_standing(from);
  if (!refused)
    refused = operation_of(request).check_rights(request, caller);
  // Anyone may ask for these, but not fill the table of results with them.
  if ((request.has_withdraw() || request.has_close_session())
      && caller.need_session())
    request.clear_idempotency();
  if (refused)
    note_refusal(from, *refused);
  else if (!caller.admin_act().empty() && begins_an_act(request)
           && acts_.admits())
    node_.log->info("{} asks to {}", caller.caller(), caller.admin_act());
  return refused;
}

bool rights_guard::lets_pass(const link& from, std::string_view requests) {
  if (!applies_to(from))
    return true;
  auto now = node_.now();
  mirror().keep_trusted(now);
  if (!held_.empty() || now >= mirror_->trusted_until() || check_standing(from))
    return false;
  permissions caller{from, mirror_->table().get()};
  auto is_allowed = true;
  if (caller.is_limited())
    visit_plain(requests, [&](const plain_request& each, std::string_view) {
      is_allowed = is_allowed
                   && !caller.need_key(each.is_put ? right::write : right::read,
                                       each.key);
    });
  return is_allowed;
}

rejection rights_guard::check_watch(const link& from, std::string_view key) {
  if (!applies_to(from))
    return std::nullopt;
  permissions caller{from, mirror().table().get()};
  auto refused = check_standing(from);
  if (!refused)
    refused = caller.need_key(right::read, key);
  if (refused)
    note_refusal(from, *refused);
  return refused;
}

void rights_guard::note_refusal(const link& from, const pb::Error& reason) {
  if (!from.proved || code_of(reason) != errc::forbidden || !refusals_.admits())
    return;
  auto caller = permissions{from}.caller();
  if (reason.message().find(caller) != std::string::npos)
    node_.log->warn("refused: {}", reason.message());
  else
    node_.log->warn("refused {}: {}", caller, reason.message());
}

void rights_guard::run() {
  if (!mirror_ && (!node_.has_tls || node_.role == pb::CLIENT))
    return;
  auto& rights = mirror();
  if (!held_.empty())
    rights.keep_trusted(node_.now());
  run_at_ = never;
  auto next = registry_.run();
  run_at_ = std::min(run_at_, next);
}

std::vector<rights_guard::held_request> rights_guard::take_due() {
  std::vector<held_request> due;
  if (held_.empty())
    return due;
  auto now = node_.now();
  auto trusted_until = mirror_->trusted_until();
  if (std::exchange(reviewed_with_, trusted_until) == trusted_until
      && now < review_at_ && now >= trusted_until)
    return due;
  std::erase_if(held_, [&](held_request& each) {
    auto left = each.arrived_at + timeout_of(each.request) - now;
    if (left >= 1ms && !may_check(each.request, each.arrived_at))
      return false;
    each.request.set_timeout_ms(
      left >= 1ms ? static_cast<uint32_t>(to_milliseconds(left)) : 0);
    held_weight_ -= each.weight;
    if (--held_by_[each.caller->id] == 0)
      held_by_.erase(each.caller->id);
    due.push_back(std::move(each));
    return true;
  });
  review_at_ = held_.empty() ? never : now + review_interval;
  return due;
}

bool rights_guard::take_change() {
  return mirror_
         && std::exchange(announced_, mirror_->table()) != mirror_->table();
}

instant rights_guard::deadline() const {
  return std::min(run_at_, review_at_);
}

std::deque<rights_guard::held_request> rights_guard::stop() {
  registry_.close();
  return std::exchange(held_, {});
}

} // namespace althing::detail
