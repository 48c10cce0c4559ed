#include "althing/sharding/type_resolver.hpp"

namespace althing::detail {

namespace {

constexpr timespan lookup_interval = 20ms;

} // namespace

void type_resolver::resolve(const std::string& name, instant deadline,
                            handler then) {
  auto now = registry_.env().now();
  auto& wanted = lookups_[name];
  wanted.waiters.push_back({now, deadline, std::move(then)});
  wanted.expires_at = std::min(wanted.expires_at, deadline);
  next_at_ = {};
}

void type_resolver::on_directory() {
  for (auto& [name, wanted] : lookups_)
    if (directory_.find(name) != nullptr)
      end(wanted, std::nullopt, [](const waiter&) { return true; });
}

instant type_resolver::run() {
  auto now = registry_.env().now();
  if (now < next_at_)
    return next_at_;
  next_at_ = never;
  for (auto& [name, wanted] : lookups_) {
    if (now >= wanted.expires_at)
      end(wanted, reject::with(errc::no_leader),
          [now](const waiter& x) { return now >= x.deadline; });
    if (wanted.waiters.empty())
      continue;
    if (now >= wanted.ask_at && !std::exchange(wanted.is_asking, true)) {
      wanted.ask_at = now + lookup_interval;
      registry_.call(request_for_type(name),
                     [this, type = name, now](const pb::Reply& reply) {
                       on_reply(type, now, reply);
                     });
    }
    next_at_ = std::min(
      {next_at_, wanted.expires_at, wanted.is_asking ? never : wanted.ask_at});
  }
  std::erase_if(lookups_, [](const auto& x) {
    return x.second.waiters.empty() && !x.second.is_asking;
  });
  return next_at_;
}

void type_resolver::fail_all(const pb::Error& reason) {
  for (auto& [name, wanted] : lookups_)
    end(wanted, reason, [](const waiter&) { return true; });
}

void type_resolver::on_reply(const std::string& name, instant asked_at,
                             const pb::Reply& reply) {
  auto& wanted = lookups_.at(name);
  wanted.is_asking = false;
  next_at_ = {};
  auto code = code_of(reply.error());
  if (code == errc::upgrade_needed
      || (code == errc::not_found && !offers_.is_pending(name)))
    end(wanted, reply.error(),
        [asked_at](const waiter& x) { return x.since <= asked_at; });
}

void type_resolver::end(lookup& wanted, const rejection& outcome,
                        const std::function<bool(const waiter&)>& is_over) {
  wanted.expires_at = never;
  for (auto& each : std::exchange(wanted.waiters, {})) {
    if (is_over(each)) {
      each.then(outcome);
    } else {
      wanted.expires_at = std::min(wanted.expires_at, each.deadline);
      wanted.waiters.push_back(std::move(each));
    }
  }
}

} // namespace althing::detail
