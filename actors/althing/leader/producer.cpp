#include "althing/leader/producer.hpp"

#include "althing/pb/journal.pb.h"

namespace althing::detail {

namespace {

constexpr size_t entry_target_bytes = limits::mib;

/// Applying a request takes time, however small it is.
size_t weight_of(const pb::Petition& petition) {
  constexpr size_t request_overhead = 512;
  return petition.append().size()
         + request_overhead * static_cast<size_t>(petition.tickets_size());
}

} // namespace

void producer::waiting::decide(pb::Verdict verdict) const {
  verdict.set_origin(petition.origin());
  *verdict.mutable_tickets() = petition.tickets();
  answer(std::move(verdict));
}

void producer::waiting::refuse(const pb::Error& error) const {
  pb::Verdict verdict;
  *verdict.mutable_refusal() = error;
  decide(std::move(verdict));
}

void producer::grant(token_granted granted) {
  revoke();
  tenure_.emplace(tenure{std::move(*granted.token), granted.takeover,
                         std::move(granted.voters)});
}

void producer::revoke() {
  auto ended = std::exchange(tenure_, std::nullopt);
  if (!ended)
    return;
  for (const auto& request : ended->appends)
    request.refuse(not_leader());
  for (const auto& request : ended->confirmations)
    request.refuse(not_leader());
}

void producer::on_voters(pb::VoterList voters) {
  if (tenure_)
    tenure_->voters = std::move(voters);
}

void producer::on_progress(log_index applied, cluster_clock::stamp time,
                           bool has_sessions) {
  if (!tenure_ || applied < tenure_->takeover)
    return;
  if (!tenure_->clock)
    tenure_->clock.emplace(time, node_.now());
  tenure_->clock->on_committed(time);
  tenure_->has_sessions = has_sessions;
  tenure_->applied = applied;
  release_applied();
}

void producer::release_applied() {
  auto& unapplied = tenure_->unapplied;
  for (; !unapplied.empty() && unapplied.front().first <= tenure_->applied;
       unapplied.pop_front()) {
    tenure_->weight -= unapplied.front().second;
    tenure_->window -= unapplied.front().second;
  }
}

void producer::petition(pb::Petition petition, verdict_handler answer) {
  waiting request{std::move(petition), std::move(answer)};
  if (!tenure_) {
    request.refuse(not_leader());
  } else if (request.petition.has_append()) {
    if (tenure_->weight >= (request.petition.vital() ? 2 : 1) * max_weight) {
      request.refuse(reject::with(errc::overloaded));
      return;
    }
    tenure_->weight += weight_of(request.petition);
    auto& queue = tenure_->appends;
    auto place = request.petition.vital() ? queue.begin() : queue.end();
    queue.insert(place, std::move(request));
  } else if (tenure_->confirming + tenure_->confirmations.size()
             >= max_confirmations) {
    request.refuse(reject::with(errc::overloaded));
  } else if (request.petition.has_transfer()) {
    transfer(std::move(request));
  } else if (request.petition.has_change_voters()) {
    change_voters(request);
  } else {
    tenure_->confirmations.push_back(std::move(request));
  }
}

void producer::transfer(waiting request) {
  const auto& wanted = request.petition.transfer();
  auto mine = tenure_->token.epoch();
  if (wanted.to().empty() ? wanted.epoch() < mine.value
                          : wanted.to() == node_.self.name()) {
    tenure_->confirmations.push_back(std::move(request));
    return;
  }
  if (std::exchange(tenure_->is_handing_over, true)) {
    request.refuse(reject::with(errc::no_leader, "a transfer is under way"));
    return;
  }
  // After a success the petitioner asks the successor, which confirms it.
  auto order = tenure_->token.authorize(hand_over{wanted.to()});
  journal_.hand_over(std::move(order),
                     [this, mine, request](const rejection& failure) {
                       if (failure && holds(mine))
                         tenure_->is_handing_over = false;
                       request.refuse(failure.value_or(not_leader()));
                     });
}

void producer::change_voters(const waiting& request) {
  const auto& wanted = request.petition.change_voters();
  auto change = wanted.remove()
                  ? remove_voter(wanted.name(), wanted.request())
                  : enlist_voter(wanted.name(), wanted.address(),
                                 directory_id{wanted.directory()});
  journal_.change_voters(tenure_->token.authorize(std::move(change)),
                         [this, request](const rejection& failure) {
                           pb::Verdict verdict;
                           if (failure)
                             *verdict.mutable_refusal() = with_leader(*failure);
                           else
                             verdict.mutable_voters_changed();
                           request.decide(std::move(verdict));
                         });
}

void producer::run() {
  node_.stats->queued_journal_bytes = tenure_ ? tenure_->weight : 0;
  if (tenure_ && !tenure_->confirmations.empty())
    confirm();
  if (can_append() && (tenure_->voters || node_.now() >= deadline()))
    append_entry();
  while (can_append() && has_next_append())
    append_entry();
}

instant producer::deadline() const {
  auto is_idle
    = can_append() && tenure_->appending == 0 && tenure_->unapplied.empty();
  return is_idle && tenure_->has_sessions ? tenure_->clock->next_tick() : never;
}

void producer::append_entry() {
  pb::JournalEntry entry;
  entry.set_cluster_time_us(
    static_cast<uint64_t>(tenure_->clock->next(node_.now()).count()));
  entry.set_quota_bytes(node_.quota_bytes);
  entry.set_epoch(tenure_->token.epoch().value);
  entry.set_rebalance_on_join(node_.rebalance_on_join);
  if (auto voters = std::exchange(tenure_->voters, std::nullopt))
    *entry.mutable_voters() = std::move(*voters);
  std::vector<waiting> included;
  size_t weight = 0;
  for (auto& queue = tenure_->appends;
       has_next_append() && weight < entry_target_bytes; queue.pop_front()) {
    auto& petition = queue.front().petition;
    weight += weight_of(petition);
    entry.add_batches(std::move(*petition.mutable_append()));
    included.push_back(std::move(queue.front()));
  }
  ++tenure_->appending;
  tenure_->window += weight;
  auto request = tenure_->token.authorize(
    detail::append_entry{make_payload(entry.SerializeAsString())});
  journal_.append(std::move(request), [this, mine = tenure_->token.epoch(),
                                       weight, included = std::move(included)](
                                        index_or_error result) {
    const auto* refusal = std::get_if<pb::Error>(&result);
    if (refusal != nullptr)
      for (const auto& request : included)
        request.refuse(with_leader(*refusal));
    if (!holds(mine))
      return;
    --tenure_->appending;
    // The weight of a refused entry must not wait for those before it.
    if (refusal != nullptr)
      tenure_->unapplied.emplace_front(log_index{}, weight);
    else
      tenure_->unapplied.emplace_back(std::get<log_index>(result), weight);
    release_applied();
  });
}

void producer::confirm() {
  auto requests = std::exchange(tenure_->confirmations, {});
  tenure_->confirming += requests.size();
  journal_.confirm(tenure_->token.authorize(confirm_token{}),
                   [this, view = own_view(),
                    requests = std::move(requests)](index_or_error result) {
                     if (holds(epoch{view.epoch()}))
                       tenure_->confirming -= requests.size();
                     const auto* index = std::get_if<log_index>(&result);
                     for (const auto& request : requests) {
                       pb::Verdict verdict;
                       if (index == nullptr)
                         *verdict.mutable_refusal() = not_leader();
                       else if (request.petition.has_transfer())
                         *verdict.mutable_transferred() = view;
                       else
                         verdict.set_read_index(index->value);
                       request.decide(std::move(verdict));
                     }
                   });
}

bool producer::holds(epoch of) const {
  return tenure_ && tenure_->token.epoch() == of;
}

bool producer::can_append() const {
  return tenure_ && tenure_->clock && !tenure_->is_handing_over;
}

bool producer::has_next_append() const {
  return !tenure_->appends.empty()
         && (tenure_->window < window_weight
             || tenure_->appends.front().petition.vital());
}

rejection producer::check_token() const {
  return tenure_ ? std::nullopt : rejection{not_leader()};
}

pb::ClusterView producer::own_view() const {
  auto view = view_;
  view.set_epoch(tenure_ ? tenure_->token.epoch().value : view_.epoch());
  *view.mutable_leader() = node_.self;
  return view;
}

pb::Error producer::with_leader(const pb::Error& refusal) const {
  return code_of(refusal) == errc::not_leader ? not_leader() : refusal;
}

pb::Error producer::not_leader() const {
  auto view = view_;
  if (node_.leads_in(view))
    view.clear_leader();
  return reject::not_leader(view);
}

} // namespace althing::detail
