#include "althing/metrics/pull_gate.hpp"

#include "althing/mail/rpc_client.hpp"

namespace althing::detail {

void pull_gate::on_view(const pb::ClusterView& view) {
  if (view.epoch() > newest_.epoch()
      || (view.epoch() == newest_.epoch() && view.has_leader()))
    newest_ = view;
}

void pull_gate::pull(link_ptr caller, pb::Pull request, instant deadline,
                     answer done) {
  if (waiting_.size() >= max_waiting)
    done(response_with(reject::with(errc::overloaded)));
  else
    waiting_.push_back(
      {std::move(caller), std::move(request), deadline, std::move(done)});
}

instant pull_gate::run() {
  auto next = never;
  waiting_.remove_if([&, now = node_.now()](const waiting& each) {
    if (has_caught_up(each.request)) {
      each.done(decide(each));
    } else if (now >= each.deadline) {
      each.done(response_with(
        reject::with(errc::timeout, node_.self.name()
                                      + " has not caught up with the caller")));
    } else {
      next = std::min(next, each.deadline);
      return false;
    }
    return true;
  });
  return next;
}

bool pull_gate::has_caught_up(const pb::Pull& request) const {
  return members_.is_synced() && members_.revision().value >= request.revision()
         && (newest_.epoch() > request.epoch()
             || (newest_.epoch() == request.epoch() && newest_.has_leader()));
}

pb::Receipt pull_gate::decide(const waiting& pull) const {
  const auto& caller = *pull.caller;
  auto listed = members_.table().live().find(caller.name);
  if (listed == members_.table().live().end()
      || listed->second.process() != caller.process.value)
    return response_with(reject::not_a_member(caller.name));
  if (newest_.leader().name() != caller.name
      || newest_.epoch() != pull.request.epoch())
    return response_with(reject::caller_not_leader(caller.name, newest_));
  pb::Receipt response;
  if (auto refused
      = ledger_.report(pull.request.query(), *response.mutable_pulled()))
    return response_with(std::move(*refused));
  return response;
}

} // namespace althing::detail
