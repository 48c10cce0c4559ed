#include "althing/hosting/local_names.hpp"

#include "althing/detail/names.hpp"
#include "althing/hosting/activation_table.hpp"
#include "althing/requests/job_checks.hpp"

namespace althing::detail {

void local_names::add(register_request request,
                      promise_of<registration> promise) {
  auto refused = check_actor_name(request.name);
  if (!refused && by_actor_.contains({request.actor.id(), request.name})
      && request.group)
    refused = reject::invalid_argument("actor", "is in this group already");
  if (!refused && host_.size() >= name_host::max_registrations)
    refused
      = reject::with(errc::overloaded, "this member has too many named actors");
  if (refused) {
    promise.deliver(to_caf_error(*refused));
    return;
  }
  auto id = node_.env->random_id();
  entries_[id] = {request.actor, request.name};
  // A second try at a unique name is for the registry to refuse.
  by_actor_[{request.actor.id(), request.name}].insert(id);
  monitors_.add(request.actor, id, [this, id](const caf::error&) {
    if (auto found = entries_.find(id); found != entries_.end()) {
      shim::anon_send(actors_.router, actor_ended{found->second.activation});
      host_.remove(id, limits::max_timeout, [](pb::Reply&) {});
    }
  });
  pb::Registration wanted;
  wanted.set_name(request.name);
  wanted.set_id(id);
  wanted.set_group(request.group);
  host_.add(std::move(wanted), request.timeout,
            [promise](pb::Reply& reply) { fulfil(promise, reply); });
}

void local_names::remove(const unregister_request& request,
                         promise_of<empty_result> promise) {
  auto found = by_actor_.find({request.actor.id(), trim_slashes(request.name)});
  if (found == by_actor_.end()) {
    promise.deliver(empty_result{});
    return;
  }
  auto tries = found->second;
  auto outcome
    = std::make_shared<std::pair<size_t, pb::Reply>>(tries.size(), pb::Reply{});
  for (auto id : tries) {
    host_.remove(id, request.timeout, [promise, outcome](pb::Reply& reply) {
      if (reply.has_error())
        outcome->second = reply;
      if (--outcome->first == 0)
        fulfil(promise, outcome->second);
    });
  }
}

uint64_t local_names::open(uint64_t id) {
  auto& target = entries_.at(id);
  target.activation = node_.env->random_id();
  table_.open(target.activation, target.handle);
  return target.activation;
}

void local_names::shut(uint64_t activation) {
  table_.shut(activation);
}

void local_names::ended(uint64_t id, bool is_lost) {
  auto gone = std::move(entries_.extract(id).mapped());
  monitors_.remove(gone.handle, id);
  auto tries = by_actor_.find({gone.handle.id(), gone.name});
  tries->second.erase(id);
  if (tries->second.empty())
    by_actor_.erase(tries);
  if (is_lost)
    shim::anon_send(gone.handle, name_lost{gone.name});
}

} // namespace althing::detail
