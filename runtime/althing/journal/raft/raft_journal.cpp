// The producer token, the core's work, and delivery of entries.

#include "althing/journal/raft/raft_journal.hpp"

#include "althing/detail/check.hpp"
#include "althing/journal/refusals.hpp"

namespace althing::detail {

namespace {

/// Entries beyond these, while none commits, go untimed.
constexpr size_t max_timed_entries = 4096;

} // namespace

raft_journal::raft_journal(const raft::settings& settings,
                           const journal_tuning& tuning, environment& env,
                           std::shared_ptr<storage::voter_store> store,
                           host& owner)
  : tuning_(tuning), store_(std::move(store)), host_(owner), env_(env),
    core_(settings, env, store_->take_recovered()),
    changes_(core_, env, settings.election_timeout) {
}

void raft_journal::receive(const raft::peer_id& from,
                           pb::RaftMessage&& message) {
  core_.receive(from, std::move(message));
  follow_leadership();
}

void raft_journal::link_lost(const std::string& peer) {
  core_.link_lost(peer);
}

index_or_error raft_journal::append(const append_request& request) {
  if (!issuer_.accepts(request) || core_.is_transferring())
    return deposed();
  auto index = core_.propose(request.body().bytes, request.body().is_awaited);
  if (appended_at_.size() < max_timed_entries)
    appended_at_.emplace_back(index, env_.now());
  return index;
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
  if (!issuer_.accepts(request) || hand_over_done_ || core_.is_removed()) {
    done(deposed());
    return;
  }
  const auto& to = request.body().to;
  switch (core_.transfer(to)) {
    case raft::transfer_start::started:
      hand_over_done_ = std::move(done);
      break;
    case raft::transfer_start::not_a_voter:
      done(no_such_voter(to));
      break;
    case raft::transfer_start::unreachable:
      done(out_of_reach(to));
  }
}

bool raft_journal::resign() {
  return core_.is_leader() && !core_.is_transferring()
         && core_.transfer({}) == raft::transfer_start::started;
}

std::optional<log_index> raft_journal::last_as_leader() const {
  if (!core_.is_leader())
    return std::nullopt;
  return core_.log().last().index;
}

void raft_journal::change_voters(const voter_change_request& request,
                                 std::function<void(rejection)> done) {
  if (issuer_.accepts(request))
    changes_.add(request.body(), std::move(done));
  else
    done(deposed());
}

journal_status raft_journal::status() const {
  return {core_.leader_name(), core_.log().last().index, core_.commit(),
          applied_, core_.voter_statuses()};
}

journal_position raft_journal::position() const {
  return {applied_, core_.known_commit(), loaded_at_ && applied_ >= loaded_at_};
}

instant raft_journal::run() {
  core_.tick();
  follow_leadership();
  do {
    auto work = core_.take_work();
    report_configuration();
    carry_out(std::move(work));
  } while (changes_.advance());
  // A learner has no state of any moment before it has caught up.
  if (!loaded_at_ && core_.commit()
      && raft::has_voter(core_.committed_configuration(),
                         {store_->identity().name(),
                          directory_id{store_->identity().directory()}}))
    loaded_at_ = core_.known_commit();
  report_commits();
  answer_confirmations();
  if (hand_over_done_ && !core_.is_transferring())
    std::exchange(hand_over_done_, nullptr)(succession_failed());
  deliver();
  if (is_snapshot_due())
    capture(0);
  compact();
  release_segments();
  report_removal();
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
    changes_.abandon(deposed());
    appended_at_.clear();
    if (hand_over_done_)
      std::exchange(hand_over_done_, nullptr)(std::nullopt);
  }
  // Before any peer hears of this leader, and can send it proposals.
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

void raft_journal::report_configuration() {
  const auto& log = core_.log();
  if (const auto& latest = log.configuration_at(log.last().index);
      reported_latest_ != latest) {
    reported_latest_ = latest;
    host_.configuration_changed(core_.configuration());
  }
  if (const auto& committed = log.configuration_at(core_.commit());
      reported_committed_ != committed) {
    reported_committed_ = committed;
    host_.configuration_committed(core_.committed_configuration());
  }
}

void raft_journal::report_commits() {
  for (; !appended_at_.empty() && appended_at_.front().first <= core_.commit();
       appended_at_.pop_front())
    host_.entry_committed(env_.now() - appended_at_.front().second);
}

void raft_journal::report_removal() {
  // This node's callers first get the answers that it has.
  if (has_reported_removal_ || core_.is_leader() || applied_ < core_.commit()
      || !core_.is_removed())
    return;
  has_reported_removal_ = true;
  host_.removed(raft::removal_notice(store_->identity().name()));
}

void raft_journal::carry_out(raft::work work) {
  if (!work.messages.empty())
    host_.transmit(std::move(work.messages));
  if (work.write)
    write(std::move(*work.write));
  for (auto& read : work.chunk_reads)
    read_chunk(read.number, [this, to = std::move(read.to)](auto chunk) {
      if (chunk)
        core_.send_chunk(to, std::move(*chunk));
    });
  for (auto& read : work.entry_reads)
    read_entries(read.first, [this, read](const auto& entries) {
      core_.send_entries(read.to, read.first, entries);
    });
  for (auto& chunk : work.chunks_to_store)
    store_chunk(std::move(chunk));
}

void raft_journal::write(raft::log_write entries) {
  auto now = env_.now();
  auto checks_files = now >= check_files_at_;
  if (checks_files)
    check_files_at_ = now + 1s;
  host_.on_disk(
    disk_queue::log,
    [store = store_, entries = std::move(entries), checks_files,
     has_snapshot = static_cast<bool>(core_.snapshot().index)] {
      if (checks_files)
        store->check_files(has_snapshot);
      store->log().append(entries);
    },
    [this, now] {
      core_.written();
      host_.log_synced(env_.now() - now);
    });
}

void raft_journal::read_entries(
  log_index first, std::function<void(std::vector<raft::log_entry>&)> then) {
  auto found = std::make_shared<std::vector<raft::log_entry>>();
  host_.on_disk(
    disk_queue::log,
    [store = store_, found, first, weight = tuning_.flow.append_weight] {
      *found = store->log().read(first, weight);
    },
    [found, then = std::move(then)] { then(*found); });
}

void raft_journal::deliver() {
  if (is_restoring_ || is_reading_)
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
    if (delivered_ < core_.log().evicted()) {
      is_reading_ = true;
      // Later entries may be replaced on the disk before they are read.
      auto last = std::min(core_.commit(), core_.log().evicted());
      read_entries(delivered_.next(), [this, last](auto& entries) {
        ALTHING_CHECK(!entries.empty());
        is_reading_ = false;
        deliver(entries, last);
      });
      return;
    }
    auto entries
      = core_.log().slice(delivered_.next(), core_.commit(), limits::mib);
    deliver(entries, core_.commit());
  }
}

void raft_journal::deliver(std::vector<raft::log_entry>& entries,
                           log_index last) {
  committed_entries committed{delivered_.next(), {}};
  size_t weight = 0;
  for (auto at = entries.begin(); at != entries.end() && delivered_ < last;
       ++at, ++delivered_) {
    weight += at->weight();
    committed.entries.push_back(std::move(at->bytes));
  }
  unapplied_weight_ += weight;
  if ((weight_since_busy_ += weight) >= limits::mib) {
    weight_since_busy_ = 0;
    busy_until_ = env_.now() + 1s;
  }
  host_.apply(std::move(committed), [this, weight, reached = delivered_] {
    unapplied_weight_ -= weight;
    applied_ = std::max(applied_, reached);
  });
}

} // namespace althing::detail
