// What a replica asks of the leader for its callers, and the leader's verdicts.

#include "althing/detail/check.hpp"
#include "althing/detail/names.hpp"
#include "althing/membership/releases.hpp"
#include "althing/registry/modules/member_rules.hpp"
#include "althing/registry/replica.hpp"
#include "althing/registry/state/field_writer.hpp"
#include "althing/registry/state/reads.hpp"
#include "althing/registry/state/writes.hpp"
#include "althing/requests/validation.hpp"

namespace althing::detail {

namespace {

/// A frame is in the order of its writes, so the first tells.
bool begins_with_repetition(std::string_view plain, const retry_table& record) {
  auto bytes
    = wire_format::reader{plain}.bytes(pb::Requests::kRequestsFieldNumber);
  auto first = as_plain(bytes.value_or(""));
  return first && first->is_put
         && record.result_of(first->client, first->nonce, first->sequence);
}

} // namespace

void replica::resend_all() {
  plain_.hand_over_all();
  requests_.resend_all();
}

void replica::receive_plain(const link_ptr& caller, pb::Encoded& frame) {
  // It would overtake what waits in the table, which may be the same caller's.
  if (has_leader() && !view_.has_condition() && !restoring_
      && !requests_.has_due(true) && guard_.lets_pass(*caller, frame.bytes())
      && !begins_with_repetition(frame.bytes(), state_.retries)
      && plain_.add(caller, frame))
    return;
  pb::Requests parsed;
  ALTHING_CHECK(parsed.ParseFromString(frame.bytes()));
  receive(caller, parsed);
}

void replica::run_batches() {
  // So that only the table has open requests when the node stops.
  if (view_.has_condition())
    plain_.hand_over_all();
  plain_.tick();
  pb::Petition writes;
  pb::Petition reads;
  while (plain_.take_unsent(writes, reads)) {
    writes.set_unawaited(node_.leads_in(view_));
    send(writes);
  }
  send(reads);
}

void replica::dispatch(const std::vector<pending_request*>& due) {
  pb::Petition writes;
  pb::Petition high_priority;
  pb::Petition reads;
  for (auto* pending : due) {
    auto& request = pending->request;
    auto has_begun = pending->attempts_in_doubt > 0
                     || request.transfer().epoch() != 0
                     || (request.has_change_voters() && pending->was_sent);
    pending->is_above_level = pending->needed_level > level();
    if (request.stale()) {
      queue_read(*pending);
      continue;
    }
    if (request.no_forward() && !has_begun && !node_.leads_in(view_)) {
      requests_.answer(*pending, refusal(reject::not_leader(view_)));
      continue;
    }
    // In a slow journal, copies would hold up all that comes after them.
    if (auto known = is_write(request)
                       ? state_.retries.recall(request.write_id())
                       : std::nullopt) {
      requests_.answer(*pending, std::move(*known));
      continue;
    }
    if (!has_leader()) {
      requests_.postpone(*pending);
      continue;
    }
    requests_.mark_sent(*pending);
    auto is_read = !is_write(request) && !request.has_upgrade()
                   && !request.has_transfer() && !request.has_change_voters();
    // Above the level, this replica may only be lagging behind an upgrade.
    if (is_read || pending->is_above_level) {
      reads.mutable_confirm();
      reads.add_tickets(pending->id());
    } else if (request.has_upgrade()) {
      pb::Petition upgrade;
      *upgrade.mutable_upgrade() = request;
      upgrade.add_tickets(pending->id());
      send(upgrade);
    } else if (request.has_transfer()) {
      if (!has_begun)
        request.mutable_transfer()->set_epoch(view_.epoch());
      pb::Petition transfer;
      *transfer.mutable_transfer() = request.transfer();
      transfer.add_tickets(pending->id());
      send(transfer);
    } else if (request.has_change_voters()) {
      send_voter_change(*pending);
    } else {
      auto goes_ahead = priority_of(request) == priority::keep_alive;
      auto& batch = goes_ahead ? high_priority : writes;
      append_field(*batch.mutable_append(), pb::Batch::kRequestsFieldNumber,
                   request);
      batch.add_tickets(pending->id());
      batch.set_vital(goes_ahead);
      if (batch.append().size() >= frame_target_bytes)
        send(batch);
    }
  }
  send(high_priority);
  send(writes);
  send(reads);
}

void replica::send_voter_change(pending_request& pending) {
  const auto& change = pending.request.change_voters();
  if (!change.remove() && is_workers_name(state_, change.name())) {
    auto stored = state_.keys.find(member_key(change.name()));
    auto taken = reject::not_owner(stored->key(), stored->owner, session_id{});
    taken.set_message("a live worker has the name " + change.name());
    requests_.answer(pending, refusal(std::move(taken)));
    return;
  }
  pb::Petition proposal;
  *proposal.mutable_change_voters() = change;
  proposal.add_tickets(pending.id());
  send(proposal);
}

void replica::send(pb::Petition& proposal) {
  if (proposal.tickets().empty())
    return;
  proposal.set_origin(node_.process.value);
  if (proposal.has_append()) {
    pb::Batch origin;
    origin.set_origin(node_.process.value);
    origin.AppendToString(proposal.mutable_append());
  }
  propose_(view_.leader().name(), std::exchange(proposal, {}));
}

void replica::on_response(const pb::Verdict& response) {
  // An earlier run of this node used the same tickets.
  if (response.origin() != node_.process.value)
    return;
  for (auto id : response.tickets()) {
    if (response.has_read_index()
        && plain_.on_read_index(id, log_index{response.read_index()}))
      continue;
    plain_.hand_over(id);
    if (response.has_read_index()) {
      if (auto* asked = requests_.find(id);
          asked && asked->request.has_upgrade())
        refuse_upgrade(id);
      else
        confirmed_.emplace(log_index{response.read_index()}, id);
    } else if (response.has_upgraded()) {
      pb::Reply reply;
      *reply.mutable_upgraded() = response.upgraded();
      requests_.settle(id, std::move(reply));
    } else if (response.has_transferred()) {
      pb::Reply reply;
      *reply.mutable_view() = response.transferred();
      requests_.settle(id, std::move(reply));
    } else if (response.has_voters_changed()) {
      pb::Reply reply;
      reply.set_revision(state_.revision.value);
      requests_.settle(id, std::move(reply));
    } else if (response.has_refusal()) {
      requests_.settle(id, refusal(response.refusal()));
    }
  }
  take_confirmed_reads();
}

/// The leader runs release 0.1.0, and has taken the upgrade for a read.
void replica::refuse_upgrade(ticket id) {
  auto behind
    = voters_below(members_in(state_.keys).list().members(), level().next());
  if (has_leader())
    behind.insert(view_.leader().name());
  requests_.settle(id, refusal(has_leader()
                                 ? lack_of_support(behind, level().next())
                                 : reject::with(errc::no_leader)));
}

void replica::on_level_confirmed(pending_request& pending) {
  pending.is_above_level = false;
  // `no_leader` has the request sent again, this time as what it is.
  requests_.settle(pending.id(), refusal(pending.needed_level > level()
                                           ? reject::upgrade_needed(
                                             level(), pending.needed_level)
                                           : reject::with(errc::no_leader)));
}

} // namespace althing::detail
