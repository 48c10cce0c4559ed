#include "althing/mail/destination.hpp"

#include "althing/detail/conversions.hpp"

#include <fmt/format.h>

namespace althing::detail {

namespace {

/// How often sends that cannot go yet are tried again.
constexpr timespan recheck_interval = 25ms;
constexpr timespan probe_interval = 250ms;
/// Expiry visits every send that waits, so its runs are spaced out.
constexpr timespan min_expiry_interval = 10ms;

using choice = pending_send::choice;

/// Why no actor is to be expected for the message; empty if one is.
std::string hopeless_job(const pending_send& item,
                         const pb::JobStatus& status) {
  const auto& path = status.job().path();
  const auto& spec = status.job().spec();
  if (spec.stopped())
    return path + " is stopped";
  if (item.is_patient)
    return {};
  auto index = item.receiver == choice::given ? item.selector : 0;
  if (!spec.every_member() && index >= spec.instances())
    return fmt::format("{} has no instance {}", path, index);
  if (status.running() == 0 && !status.obstacle().empty())
    return fmt::format("{} is pending: {}", path, status.obstacle());
  return {};
}

bool has_receiver(const pending_send& item, const pb::Name& name) {
  return item.receiver != choice::given
         || std::any_of(name.actors().begin(), name.actors().end(),
                        [&item](const auto& x) {
                          return !x.group() || x.id() == item.selector;
                        });
}

/// The mirror is yet to hear that an actor has gone, so the wait for its
/// successor has not even begun.
bool lags_behind(const target_mirror& mirror, const pb::Reply& reply) {
  uint64_t running = reply.jobs().empty() ? 0 : reply.jobs(0).running();
  if (!reply.names().empty())
    running = static_cast<uint64_t>(reply.names(0).actors_size());
  uint64_t mirrored = 0;
  for (const auto& [place, each] : mirror.targets())
    mirrored += mirror.running_at(place) != nullptr ? 1 : 0;
  return mirrored > running;
}

} // namespace

void destination::add(pending_send_ptr item) {
  item->sequence = ++last_sequence_;
  expire_at_ = std::min(expire_at_, item->deadline);
  unrouted_.push_back(std::move(item));
}

instant destination::run() {
  auto now = registry_.env().now();
  if (now >= expire_at_)
    expire();
  while (!unrouted_.empty() && mirror_.is_synced() && route(unrouted_.front()))
    unrouted_.pop_front();
  auto lacks_actor = !unrouted_.empty() && mirror_.is_synced();
  for (auto place : std::exchange(busy_, {})) {
    auto& target = queues_.at(place);
    lacks_actor = !advance(place, target) || lacks_actor;
    if (!target.waiting().empty())
      busy_.insert(place);
  }
  if (lacks_actor && !is_probing_
      && (now >= probe_at_ || probed_sequence_ < last_sequence_))
    probe();
  return unrouted_.empty() && busy_.empty()
           ? never
           : std::min(now + recheck_interval, expire_at_);
}

send_queue& destination::queue_at(uint64_t place) {
  if (auto found = queues_.find(place); found != queues_.end())
    return found->second;
  auto wake = [this, place](const pending_send& item) {
    busy_.insert(place);
    // A message that has come back may have been passed over meanwhile.
    expire_at_ = std::min(expire_at_, item.deadline);
  };
  return queues_.try_emplace(place, name_, wake).first->second;
}

bool destination::route(const pending_send_ptr& item) {
  if (item->receiver == choice::all) {
    auto has_any
      = mirror_.places() ? *mirror_.places() > 0 : !mirror_.targets().empty();
    if (has_any)
      copy_to_all(item);
    return has_any;
  }
  auto place = choose(*item);
  if (place)
    queue_at(*place).add(item);
  return place.has_value();
}

void destination::copy_to_all(const pending_send_ptr& item) {
  std::vector<uint64_t> places;
  for (uint64_t place = 0; place < mirror_.places().value_or(0); ++place)
    places.push_back(place);
  if (!mirror_.places())
    for (const auto& [place, each] : mirror_.targets())
      places.push_back(place);
  if (*weight_ + places.size() * item->weight() > max_send_weight) {
    item->fail(reject::with(errc::overloaded,
                            "there is no room for a copy to each actor"));
    return;
  }
  // The sender gets one answer: the first error, or else an empty one.
  auto outcome = std::make_shared<std::pair<size_t, pb::Receipt>>(
    places.size(), pb::Receipt{});
  for (auto place : places) {
    auto copy = std::make_shared<pending_send>();
    copy->payload = item->payload;
    copy->receiver = choice::copy;
    copy->selector = place;
    copy->is_patient = item->is_patient;
    copy->deadline = item->deadline;
    copy->sequence = item->sequence;
    copy->cost.emplace(weight_, copy->weight());
    copy->done = [item, outcome](pb::Receipt& response) {
      if (response.has_error() && !outcome->second.has_error())
        outcome->second = std::move(response);
      if (--outcome->first == 0)
        item->done(outcome->second);
    };
    queue_at(place).add(std::move(copy));
  }
}

std::optional<uint64_t> destination::choose(const pending_send& item) {
  if (item.receiver == choice::given)
    return !name_.is_job && mirror_.places() ? 0 : item.selector;
  if (item.receiver == choice::hashed)
    return mirror_.place_for(item.selector);
  // With one place there is no choice, and so its queue keeps the order.
  if (mirror_.places() == 1U)
    return 0;
  const auto& targets = mirror_.targets();
  auto at = last_chosen_ ? targets.upper_bound(*last_chosen_) : targets.begin();
  for (size_t tried = 0; tried < targets.size(); ++tried, ++at) {
    if (at == targets.end())
      at = targets.begin();
    if (is_usable(at->first) && queue_at(at->first).keeps_order_of(item))
      return last_chosen_ = at->first;
  }
  return std::nullopt;
}

bool destination::is_usable(uint64_t place) {
  const auto* target = mirror_.running_at(place);
  return target != nullptr && queue_at(place).trusts(*target)
         && rpc_.reach_of(target->address) != rpc_client::reach::failing;
}

bool destination::advance(uint64_t place, send_queue& target) {
  if (is_usable(place)) {
    const auto& actor = *mirror_.running_at(place);
    if (rpc_.reach_of(actor.address) == rpc_client::reach::open)
      target.pump(actor, rpc_, registry_.env().now());
    return true;
  }
  auto is_gone = !mirror_.has_place(place);
  if (!is_gone && mirror_.places() == 1U)
    return false;
  std::erase_if(target.waiting(), [&](const pending_send_ptr& item) {
    if (item->receiver == choice::copy && is_gone) {
      pb::Receipt not_needed;
      item->done(not_needed);
      return true;
    }
    if (item->receiver != choice::any
        && (item->receiver != choice::hashed || !is_gone))
      return false;
    if (auto other = choose(*item);
        other && other != place && queue_at(*other).keeps_order_of(*item)) {
      queue_at(*other).add(item);
      return true;
    }
    // The others have later messages of its sender already.
    auto is_lost = is_gone && mirror_.place_for(0);
    if (is_lost)
      item->fail(reject::no_server_available(
        name_.text, "the actor that was chosen has gone"));
    return is_lost;
  });
  return target.waiting().empty();
}

void destination::take_waiting(const send_filter& filter) {
  std::erase_if(unrouted_, filter);
  for (auto place : busy_)
    std::erase_if(queues_.at(place).waiting(), filter);
}

void destination::expire() {
  auto now = registry_.env().now();
  expire_at_ = never;
  take_waiting([&](const pending_send_ptr& item) {
    if (now < item->deadline) {
      expire_at_ = std::min(expire_at_, item->deadline);
      return false;
    }
    item->fail(reject::no_server_available(
      name_.text, fmt::format("no actor of {} could take the message in time",
                              name_.text)));
    return true;
  });
  expire_at_ = std::max(expire_at_, now + min_expiry_interval);
}

// The mirror may lag, so only a linearizable read can show that nobody is
// there.
void destination::probe() {
  if (registry_.env().now() < mirror_.lost_at() + hand_over_time)
    return;
  is_probing_ = true;
  probed_sequence_ = last_sequence_;
  registry_.call(
    name_.is_job ? to_pb(job_exists_request{name_.text})
                 : to_pb(get_name_request{name_.text}),
    [this](const pb::Reply& reply) { on_probed(probed_sequence_, reply); });
}

void destination::on_probed(uint64_t last_sequence, const pb::Reply& reply) {
  auto now = registry_.env().now();
  is_probing_ = false;
  probe_at_ = now + probe_interval;
  if ((reply.has_error() && code_of(reply.error()) != errc::not_found)
      || now < mirror_.lost_at() + hand_over_time
      || lags_behind(mirror_, reply))
    return;
  take_waiting([&](const pending_send_ptr& item) {
    std::string reason;
    if (!reply.jobs().empty())
      reason = hopeless_job(*item, reply.jobs(0));
    else if (!item->is_patient
             && (reply.names().empty() || !has_receiver(*item, reply.names(0))))
      reason = name_.is_job
                 ? reject::no_such_job(name_.text).message()
                 : "there is no such actor under the name " + name_.text;
    if (reason.empty() || item->sequence > last_sequence)
      return false;
    item->fail(item->tells_of_unknown_job && reply.jobs().empty()
                 ? reject::no_such_job(name_.text)
                 : reject::no_server_available(name_.text, reason));
    return true;
  });
}

bool destination::is_idle() {
  std::erase_if(queues_, [this](const auto& x) {
    return x.second.is_idle() && !mirror_.has_place(x.first)
           && !busy_.contains(x.first);
  });
  return unrouted_.empty() && !is_probing_
         && std::all_of(queues_.begin(), queues_.end(),
                        [](const auto& x) { return x.second.is_idle(); });
}

void destination::fail_all(const pb::Error& reason) {
  take_waiting([&reason](const pending_send_ptr& item) {
    item->fail(reason);
    return true;
  });
}

} // namespace althing::detail
