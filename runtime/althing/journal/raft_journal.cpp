// The producer token, the core's work, and delivery of entries.

#include "althing/journal/raft_journal.hpp"

#include <fmt/core.h>

namespace althing::detail {

namespace {

pb::Error deposed() {
  return reject::with(errc::not_leader, "the producer token is not current");
}

} // namespace

raft_journal::raft_journal(raft::settings settings,
                           const journal_tuning& tuning, environment& env,
                           std::shared_ptr<storage::voter_store> store,
                           host& owner)
  : tuning_(tuning), store_(std::move(store)), host_(owner),
    core_(std::move(settings), env, store_->take_recovered()) {
}

void raft_journal::receive(const std::string& from, pb::RaftMessage&& message) {
  core_.receive(from, std::move(message));
  follow_leadership();
}

void raft_journal::link_lost(const std::string& peer) {
  core_.link_lost(peer);
}

index_or_error raft_journal::append(const append_request& request) {
  if (!issuer_.accepts(request) || core_.is_transferring())
    return deposed();
  return core_.propose(request.body().bytes);
}

void raft_journal::confirm(const confirm_request& request,
                           index_callback done) {
  if (issuer_.accepts(request))
    confirmations_.emplace_back(core_.confirm(), std::move(done));
  else
    done(deposed());
}

void raft_journal::hand_over(const hand_over_request& request,
                             std::function<void(rejection)> done) {
  if (!issuer_.accepts(request) || hand_over_done_) {
    done(deposed());
    return;
  }
  const auto& to = request.body().to;
  switch (core_.transfer(to)) {
    case raft::transfer_start::started:
      hand_over_done_ = std::move(done);
      break;
    case raft::transfer_start::not_a_voter:
      done(reject::with(errc::not_found, fmt::format("{} is no voter", to)));
      break;
    case raft::transfer_start::unreachable:
      done(reject::no_server_available(
        to, to.empty() ? "no other voter is within reach"
                       : fmt::format("{} is out of reach", to)));
  }
}

instant raft_journal::run() {
  core_.tick();
  follow_leadership();
  carry_out(core_.take_work());
  answer_confirmations();
  if (hand_over_done_ && !core_.is_transferring())
    std::exchange(hand_over_done_, nullptr)(reject::no_server_available(
      {}, "the successor did not take over in time"));
  deliver();
  if (is_snapshot_due())
    capture(0);
  compact();
  return core_.deadline();
}

void raft_journal::follow_leadership() {
  auto current = epoch{core_.current_term().value};
  auto held = core_.is_leader() ? current : epoch{};
  if (issuer_.current() && issuer_.current() != held) {
    issuer_.revoke();
    host_.revoke();
    for (auto& [round, done] : std::exchange(confirmations_, {}))
      done(deposed());
    if (hand_over_done_)
      std::exchange(hand_over_done_, nullptr)(std::nullopt);
  }
  // Before any peer hears of this leader, and can send it petitions.
  if (held && !issuer_.current())
    host_.grant(issuer_.issue(held), core_.log().last().index);
  if (auto known = std::pair{core_.leader_name(), current};
      known != announced_) {
    announced_ = std::move(known);
    host_.announce(announced_.first, current);
  }
}

void raft_journal::answer_confirmations() {
  if (confirmations_.empty())
    return;
  for (auto confirmed = core_.confirmed_round();
       !confirmations_.empty() && confirmations_.front().first <= confirmed;
       confirmations_.pop_front())
    confirmations_.front().second(core_.commit());
}

void raft_journal::carry_out(raft::work work) {
  if (!work.messages.empty())
    host_.transmit(std::move(work.messages));
  if (work.write)
    host_.on_disk(
      disk_queue::log,
      [store = store_, write = std::move(*work.write)] {
        store->log().append(write);
      },
      [this] { core_.written(); });
  for (auto& read : work.chunk_reads)
    read_chunk(read.number, [this, to = std::move(read.to)](auto chunk) {
      if (chunk)
        core_.send_chunk(to, std::move(*chunk));
    });
  if (work.chunk_to_store)
    store_chunk(std::move(*work.chunk_to_store));
}

void raft_journal::deliver() {
  if (is_restoring_)
    return;
  if (delivered_ < core_.log().base().index) {
    // The registry cannot be saved and replaced at once.
    is_restoring_ = !capturing_;
    if (is_restoring_)
      restore_from(0, log_index{});
    return;
  }
  while (delivered_ < core_.commit()
         && unapplied_weight_ < tuning_.apply_window_weight) {
    committed_entries committed{delivered_.next(), {}};
    size_t weight = 0;
    for (auto& entry :
         core_.log().slice(committed.first, core_.commit(), limits::mib)) {
      weight += entry.weight();
      committed.entries.push_back(std::move(entry.bytes));
      ++delivered_;
    }
    unapplied_weight_ += weight;
    host_.apply(std::move(committed), [this, weight, last = delivered_] {
      unapplied_weight_ -= weight;
      applied_ = std::max(applied_, last);
    });
  }
}

} // namespace althing::detail
