// Records the journals that tests/unit/registry/released_journal_test.cpp
// replays. `scripts/try-upgrade record` compiles it against a release.
//
//   record_journal DIRECTORY

#include "althing/detail/check.hpp"
#include "althing/detail/job_keys.hpp"
#include "althing/requests/validation.hpp"

#include "recording.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <fstream>
#include <iostream>
#include <random>

namespace althing::testing {

namespace {

detail::link link_from(std::string name, pb::Role role) {
  detail::link from;
  from.name = std::move(name);
  from.role = role;
  return from;
}

/// Applies each write as it is made, so that the next can depend on the state.
class recorder {
public:
  explicit recorder(const Recording::Bounds& bounds)
    : state_(bounds_of(bounds)) {
    *recording_.mutable_bounds() = bounds;
  }

  const detail::registry_state& state() const {
    return state_;
  }

  void begin(const pb::JournalEntry& entry) {
    entry_ = entry;
    detail::begin_entry(state_, entry_);
  }

  /// Nothing if it is invalid, since it would not reach a journal.
  std::optional<pb::Reply> write(pb::Request request,
                                 const detail::link& from) {
    if (detail::validate(request, from))
      return std::nullopt;
    // Before applying, which changes the request.
    *batch_.add_requests() = request;
    auto reply = detail::apply_write(state_, request);
    step_.add_replies(reply.SerializeAsString());
    return reply;
  }

  void end_batch(uint64_t origin) {
    batch_.set_origin(origin);
    if (!batch_.requests().empty())
      entry_.add_batches(std::exchange(batch_, {}).SerializeAsString());
  }

  void end(bool with_snapshot) {
    end_batch(1);
    step_.set_entry(entry_.SerializeAsString());
    if (with_snapshot)
      for (auto& part : snapshot_of(state_))
        step_.add_snapshot(std::move(part));
    *recording_.add_steps() = std::exchange(step_, {});
  }

  void save(const std::filesystem::path& path) const {
    std::ofstream file;
    file.exceptions(std::ios::failbit | std::ios::badbit);
    file.open(path, std::ios::binary);
    file << recording_.SerializeAsString();
    file.close();
  }

private:
  detail::registry_state state_;
  Recording recording_;
  Recording::Step step_;
  pb::JournalEntry entry_;
  pb::Batch batch_;
};

/// Random writes to few names, so that they collide. The bounds are so tight
/// that the sizes of stored replies decide what is evicted or refused.
class mixed_workload {
public:
  void record(const std::filesystem::path& path) {
    constexpr int entries = 2'400;
    constexpr int entries_per_snapshot = 300;
    for (int number = 1; number <= entries; ++number) {
      journal_.begin(next_entry());
      for (auto batches = below(3); batches > 0; --batches) {
        for (auto writes = 1 + below(6); writes > 0; --writes)
          write();
        journal_.end_batch(1 + below(3));
      }
      journal_.end(number % entries_per_snapshot == 0);
    }
    journal_.save(path);
  }

private:
  struct attempt {
    pb::Request request;
    detail::link from = link_from("", pb::CLIENT);
  };

  struct client {
    /// Of its latest write.
    pb::WriteId id;
    std::vector<attempt> sent;
  };

  static Recording::Bounds tight_bounds() {
    Recording::Bounds bounds;
    bounds.set_history_changes(100);
    bounds.set_history_weight(16 * limits::kib);
    bounds.set_retry_clients(6);
    bounds.set_retry_results_per_client(12);
    bounds.set_retry_weight(2'000);
    bounds.set_idempotency_lifetime_us(5'000'000);
    bounds.set_idempotency_weight(1'000);
    bounds.set_sessions(10);
    bounds.set_totals_lifetime_us(4'000'000);
    bounds.set_snapshot_part_weight(2 * limits::kib);
    return bounds;
  }

  // -- chance -----------------------------------------------------------------

  /// The standard's distributions differ between libraries; its engines do not.
  uint64_t below(uint64_t bound) {
    return random_() % bound;
  }

  bool one_in(uint64_t count) {
    return below(count) == 0;
  }

  std::string one_of(std::initializer_list<const char*> choices) {
    return choices.begin()[below(choices.size())];
  }

  /// Null if there is none.
  template <class Range>
  const typename Range::value_type* any_in(const Range& range) {
    if (range.empty())
      return nullptr;
    return &*std::next(range.begin(),
                       static_cast<ptrdiff_t>(below(range.size())));
  }

  // -- the state --------------------------------------------------------------

  // It is read from the keys, which outlast the indexes of any one release.

  struct slot {
    session_id assignee;
    session_id runner;
    uint64_t token = 0;
  };

  const detail::registry_state& state() const {
    return journal_.state();
  }

  std::set<session_id> members() const {
    std::set<session_id> sessions;
    for (const auto& each : state().keys.tree(detail::members_key))
      if (each->owner)
        sessions.insert(each->owner);
    return sessions;
  }

  pb::Job job_at(const std::string& path) const {
    auto stored
      = state().keys.find(detail::job_key(detail::canonical_job(path)));
    return stored ? stored->parse<pb::Job>() : pb::Job{};
  }

  slot slot_at(const std::string& path, uint64_t index) const {
    slot found;
    for (const auto& [id, session] : state().sessions.all())
      if (state().keys.find(detail::assignment_key(id, path, index)))
        found.assignee = id;
    if (auto instance = state().keys.find(detail::instance_key(path, index))) {
      found.runner = instance->owner;
      found.token = instance->parse<pb::Instance>().token();
    }
    return found;
  }

  // -- arguments --------------------------------------------------------------

  std::string any_key() {
    return one_of({"/a", "/a/b", "/a/b/c", "/a/d", "/e", "/wörd", "/q/x"});
  }

  std::string any_value() {
    return std::string(below(3) * 70, 'v') + one_of({"", "x", "\xff\x01"});
  }

  std::string any_lock() {
    return one_of({"one", "one", "two", "deep/er"});
  }

  std::string any_job() {
    return one_of({"alone", "t/n/first", "t/n/second"});
  }

  std::string any_node() {
    return one_of({"n1", "n2", "n3", "n4", "w1", "w2"});
  }

  uint64_t mostly(uint64_t right) {
    return one_in(6) ? below(4) : right;
  }

  uint64_t revision_of(const std::string& key) {
    auto stored = state().keys.find(key);
    return mostly(stored ? stored->revision.value : 0);
  }

  /// Mostly the session's own; else a wrong one, or that of an ended session.
  std::string secret_of(session_id id) {
    auto found = state().sessions.all().find(id);
    if (found == state().sessions.all().end() || one_in(50))
      return detail::make_secret(session_id{1 + below(id.value + 1)}, "guess");
    return found->second.secret;
  }

  session_id any_session() {
    const auto* found = any_in(state().sessions.all());
    return found != nullptr ? found->first : session_id{};
  }

  session_id any_member() {
    auto sessions = members();
    const auto* found = any_in(sessions);
    return found != nullptr && !one_in(12) ? *found : any_session();
  }

  /// An empty one if the lock has none.
  pb::Claim any_claim(const std::string& lock) {
    auto claims = state().keys.tree(detail::lock_key(lock));
    const auto* found = any_in(claims);
    return found != nullptr ? (*found)->parse<pb::Claim>() : pb::Claim{};
  }

  void send_as_member(attempt& next, session_id member) {
    next.from = link_from("w1", pb::WORKER);
    next.request.set_session(secret_of(member));
  }

  // -- keys -------------------------------------------------------------------

  void fill(pb::Put& put, bool has_session) {
    put.set_key(any_key());
    put.set_value(any_value());
    if (has_session && one_in(2))
      put.set_type(pb::EPHEMERAL);
    if (one_in(8)) {
      put.set_key(one_of({"/q/", "/q/item-"}));
      put.set_sequence(true);
    } else if (one_in(3)) {
      put.set_if_revision(revision_of(put.key()));
    }
  }

  void fill(pb::Delete& erase) {
    erase.set_recursive(one_in(4));
    erase.set_key(erase.recursive() ? one_of({"/a", "/q", "/q", "/"})
                                    : any_key());
    erase.set_force(one_in(4));
    if (one_in(4))
      erase.set_if_revision(revision_of(erase.key()));
  }

  void fill(pb::Txn& txn, bool has_session) {
    for (auto count = below(3); count > 0; --count) {
      auto& condition = *txn.add_conditions();
      condition.set_key(any_key());
      if (auto stored = state().keys.find(condition.key()); one_in(2))
        condition.set_value(stored ? std::string{stored->value()} : "");
      else
        condition.set_revision(revision_of(condition.key()));
    }
    for (auto count = below(6); count > 0; --count) {
      auto& operation = one_in(3) ? *txn.add_otherwise() : *txn.add_then();
      if (one_in(3))
        operation.mutable_get()->set_key(any_key());
      else if (one_in(3))
        fill(*operation.mutable_erase());
      else
        fill(*operation.mutable_put(), has_session);
    }
  }

  void fill(pb::Fence& fence) {
    if (one_in(2)) {
      fence.set_lock(any_lock());
      fence.set_token(mostly(any_claim(fence.lock()).token()));
      return;
    }
    auto path = detail::canonical_job(any_job());
    auto index = below(2);
    fence.set_lock(detail::instance_lock(path, index));
    fence.set_token(mostly(slot_at(path, index).token));
  }

  void write_keys(attempt& next) {
    auto& request = next.request;
    auto has_session = one_in(2);
    if (has_session)
      request.set_session(secret_of(any_session()));
    if (one_in(6))
      fill(*request.mutable_fence());
    if (one_in(2))
      fill(*request.mutable_put(), has_session);
    else if (one_in(2))
      fill(*request.mutable_erase());
    else
      fill(*request.mutable_txn(), has_session);
  }

  // -- locks ------------------------------------------------------------------

  void use_lock(attempt& next) {
    auto lock = any_lock();
    auto known = any_claim(lock);
    auto is_new = known.attempts().empty() || one_in(2);
    auto holder = is_new ? one_of({"", "me", "you"}) : known.holder();
    next.request.set_session(
      secret_of(is_new ? any_session() : session_id{known.session()}));
    if (one_in(4)) {
      auto& release = *next.request.mutable_release();
      release.set_lock(lock);
      release.set_holder(one_in(2) ? holder : "");
      release.set_force(one_in(5));
    } else if (one_in(4)) {
      auto& withdraw = *next.request.mutable_withdraw();
      withdraw.set_lock(lock);
      withdraw.set_attempt(is_new ? below(100) : known.attempts(0));
      withdraw.set_keep_grant(one_in(2));
    } else {
      auto& acquire = *next.request.mutable_acquire();
      acquire.set_lock(lock);
      acquire.set_holder(holder);
      acquire.set_mode(one_in(12) ? pb::Acquire::PREEMPT
                                  : static_cast<pb::Acquire::Mode>(below(2)));
      acquire.set_value(one_of({"", "mine"}));
      acquire.set_wait_ms(one_in(6) ? UINT64_MAX : 300 * below(4));
      acquire.set_attempt(below(100));
      acquire.set_tied(one_in(8));
    }
  }

  // -- sessions and members ---------------------------------------------------

  void fill(pb::OpenSession& session) {
    session.set_ttl_ms(500 + 4'000 * below(4));
    session.set_salt(one_of({"salt", "pepper", "cumin"}));
  }

  void use_session(attempt& next) {
    if (one_in(2)) {
      fill(*next.request.mutable_open_session());
      return;
    }
    auto id = any_session();
    next.request.set_session(secret_of(id));
    if (one_in(4))
      next.request.mutable_close_session()->set_id(id.value);
    else
      next.request.mutable_renew_session()->set_id(id.value);
  }

  void join(attempt& next) {
    auto name = any_node();
    auto is_voter = name.starts_with('n') && !one_in(8);
    next.from = link_from(name, is_voter ? pb::VOTER : pb::WORKER);
    auto& join = *next.request.mutable_join();
    fill(*join.mutable_session());
    join.set_leaving(one_in(20));
    if (auto own = state().keys.find(detail::member_key(name));
        own && !one_in(5))
      next.request.set_session(secret_of(own->owner));
    else if (one_in(3))
      next.request.set_session(secret_of(any_session()));
    auto& member = *join.mutable_member();
    member.set_incarnation(one_in(8) ? 2 : 1);
    member.set_process(7);
    member.set_address(name + ":7400");
    member.set_http(name + ":7500");
    member.add_job_types("echo");
    if (name == "w1") {
      member.add_job_types("rare");
      member.add_labels()->set_key("zone");
      member.mutable_labels(0)->set_value("a");
    }
    // As later releases describe themselves: field 10 is the highest level, and
    // field 11 the release. 0.1.0 knows neither, and stores both.
    if (name.ends_with('1') || one_in(6))
      ALTHING_CHECK(member.MergeFromString("\x50\x01\x5a\x05"
                                           "0.2.0"));
  }

  // -- jobs and names ---------------------------------------------------------

  void fill(pb::JobSpec& spec) {
    spec.set_type(one_of({"echo", "echo", "rare"}));
    spec.set_instances(1 + below(2));
    spec.set_every_member(one_in(6));
    spec.set_config(one_of({"", "{\"quality\":80}"}));
    spec.set_config_is_json(!spec.config().empty());
    if (one_in(6)) {
      spec.add_labels()->set_key("zone");
      spec.mutable_labels(0)->set_value("a");
    }
  }

  void change_job(attempt& next) {
    auto& change = *next.request.mutable_change_job();
    change.set_path(one_in(12) ? "unknown" : any_job());
    auto stored = job_at(change.path());
    if (change.path() == "unknown") {
      change.mutable_erase();
      if (one_in(2))
        change.set_version(0);
      return;
    }
    if (one_in(3))
      change.set_version(stored.version() + below(3));
    if (one_in(3))
      change.set_stopped(one_in(4));
    else if (one_in(5))
      change.mutable_erase();
    else
      fill(one_in(3) ? *change.mutable_declare() : *change.mutable_put());
  }

  void schedule(attempt& next) {
    next.from = link_from("n1", pb::VOTER);
    auto& schedule = *next.request.mutable_schedule();
    schedule.set_epoch(mostly(entry_.epoch()));
    if (one_in(3))
      schedule.set_rebalanced(revision_of(std::string{detail::rebalance_key}));
    for (auto count = below(3); count > 0; --count) {
      auto& move = *schedule.add_moves();
      move.set_path(detail::canonical_job(any_job()));
      move.set_job(mostly(job_at(move.path()).id()));
      move.set_index(below(2));
      move.set_from(mostly(slot_at(move.path(), move.index()).assignee.value));
      move.set_to(one_in(8) ? 0 : any_member().value);
    }
  }

  void change_instance(attempt& next) {
    auto& change = *next.request.mutable_change_instance();
    change.set_path(detail::canonical_job(any_job()));
    change.set_index(below(2));
    auto slot = slot_at(change.path(), change.index());
    auto sender = slot.runner ? slot.runner : slot.assignee;
    send_as_member(next, sender && !one_in(10) ? sender : any_member());
    if (!slot.runner || one_in(3)) {
      change.set_start(job_at(change.path()).id());
      return;
    }
    change.set_token(mostly(slot.token));
    if (one_in(3))
      change.mutable_vacate();
    else if (one_in(2))
      change.set_crashed("it threw\n");
    else
      change.set_running(1 + below(9));
  }

  void balance(attempt& next) {
    if (one_in(5)) {
      next.request.mutable_rebalance();
      return;
    }
    next.request.mutable_drain()->set_member(any_node());
    next.request.mutable_drain()->set_undo(one_in(2));
  }

  void use_name(attempt& next) {
    send_as_member(next, any_member());
    auto& actor = one_in(3) ? *next.request.mutable_unregister_actor()
                            : *next.request.mutable_register_actor();
    actor.set_name(one_of({"printer", "pool/a"}));
    actor.set_id(1 + below(3));
    actor.set_group(actor.name() == "pool/a" && !one_in(6));
    actor.set_actor(1 + below(9));
  }

  void save_counts(attempt& next) {
    send_as_member(next, any_member());
    auto& batch = *next.request.mutable_save_counts();
    batch.set_sequence(state().revision.value / 50 + below(3));
    for (auto left = below(3); left > 0; --left) {
      auto& count = *batch.add_counts();
      auto job = job_at(any_job()).id();
      // It may also be the id that the next job gets.
      count.set_job(one_in(8) ? state().revision.value + 2 : job);
      count.set_name(one_of({"calls", "errors"}));
      count.set_value(below(1'000));
    }
  }

  // -- clients and entries ----------------------------------------------------

  attempt next_attempt() {
    using self = mixed_workload;
    static constexpr std::array makers{&self::write_keys,
                                       &self::write_keys,
                                       &self::write_keys,
                                       &self::use_lock,
                                       &self::use_lock,
                                       &self::use_lock,
                                       &self::use_session,
                                       &self::join,
                                       &self::join,
                                       &self::change_job,
                                       &self::schedule,
                                       &self::schedule,
                                       &self::balance,
                                       &self::change_instance,
                                       &self::change_instance,
                                       &self::use_name,
                                       &self::save_counts};
    attempt next;
    (this->*makers[below(makers.size())])(next);
    if (one_in(8)) {
      auto& idempotency = *next.request.mutable_idempotency();
      idempotency.set_key(fmt::format("key-{}", below(20)));
      idempotency.set_fingerprint(one_in(5) ? 2 : 1);
    }
    return next;
  }

  void register_anew(client& caller) {
    attempt next;
    auto nonce = 1 + below(200);
    next.request.mutable_register_client()->set_nonce(nonce);
    caller = {};
    caller.id.set_client(
      journal_.write(next.request, next.from).value().client());
    caller.id.set_nonce(nonce);
  }

  void write() {
    // Some clients are much busier than others.
    auto& caller = clients_[below(1 + below(clients_.size()))];
    if (caller.id.client() == 0 || one_in(150)) {
      register_anew(caller);
      return;
    }
    auto& id = caller.id;
    if (caller.sent.empty() || !one_in(10)) {
      // The next write bars this sequence, which may arrive later or never.
      auto late = one_in(25) ? add_attempt(caller) : 0;
      id.set_barred(one_in(25) ? id.sequence() : late);
      if (one_in(8))
        id.set_floor(id.sequence());
      add_attempt(caller);
      send(caller, caller.sent.back());
    } else {
      auto age = below(std::min<size_t>(caller.sent.size(), 16));
      send(caller, caller.sent[caller.sent.size() - 1 - age]);
    }
  }

  /// Returns its sequence.
  uint64_t add_attempt(client& caller) {
    caller.id.set_sequence(caller.id.sequence() + 1);
    auto& request = caller.sent.emplace_back(next_attempt()).request;
    *request.mutable_write_id() = caller.id;
    if (one_in(300))
      request.mutable_write_id()->set_nonce(0);
    return caller.id.sequence();
  }

  void send(client& caller, const attempt& next) {
    auto reply = journal_.write(next.request, next.from);
    if (reply && reply->unknown_client())
      caller.id.clear_client();
  }

  pb::JournalEntry next_entry() {
    auto is_new_epoch = entry_.epoch() == 0 || one_in(100);
    entry_.set_cluster_time_us(entry_.cluster_time_us() + 10'000 * below(10));
    if (is_new_epoch) {
      entry_.set_epoch(entry_.epoch() + 1);
      entry_.set_quota_bytes(one_in(3) ? 7 * limits::kib : limits::mib);
      entry_.set_rebalance_on_join(one_in(2));
    }
    auto entry = entry_;
    // Cluster time must not follow an entry that goes back.
    if (one_in(50))
      entry.set_cluster_time_us(entry.cluster_time_us() / 2);
    if (is_new_epoch || one_in(60))
      for (const std::string name : {"n1", "n2", "n3", "n4"})
        if (name == "n1" || !one_in(4)) {
          auto& voter = *entry.mutable_voters()->add_voters();
          voter.set_name(name);
          voter.set_address(name + ":7400");
        }
    return entry;
  }

  std::mt19937_64 random_{1};
  recorder journal_{tight_bounds()};
  std::array<client, 6> clients_;
  pb::JournalEntry entry_;
};

/// Scripts what chance does not reach, above all the high limits that are
/// fixed.
class limits_workload {
public:
  void record(const std::filesystem::path& path) {
    in_entry(&limits_workload::enter);
    in_entry(&limits_workload::take_the_next_suffix);
    in_entry(&limits_workload::read_too_much);
    in_entry(&limits_workload::crowd_a_lock);
    in_entry(&limits_workload::reenter_a_lock);
    in_entry(&limits_workload::fill_a_group);
    in_entry(&limits_workload::define_all_jobs);
    in_entry(&limits_workload::be_evicted_by_a_bar);
    journal_.save(path);
  }

private:
  static Recording::Bounds wide_bounds() {
    Recording::Bounds bounds;
    bounds.set_history_changes(10);
    bounds.set_history_weight(limits::mib);
    bounds.set_retry_clients(1);
    bounds.set_retry_results_per_client(100);
    bounds.set_retry_weight(4 * limits::kib);
    bounds.set_sessions(10);
    bounds.set_snapshot_part_weight(limits::mib / 2);
    return bounds;
  }

  void in_entry(void (limits_workload::*writes)()) {
    pb::JournalEntry entry;
    entry.set_epoch(1);
    entry.set_quota_bytes(limits::default_quota_bytes);
    journal_.begin(entry);
    (this->*writes)();
    journal_.end(writes == &limits_workload::enter
                 || writes == &limits_workload::be_evicted_by_a_bar);
  }

  pb::Reply write(pb::Request request) {
    request.set_session(secret_);
    request.mutable_write_id()->set_client(1);
    request.mutable_write_id()->set_sequence(++sequence_);
    request.mutable_write_id()->set_floor(sequence_);
    return journal_.write(std::move(request), link_from("w1", pb::WORKER))
      .value();
  }

  void enter() {
    pb::Request request;
    request.mutable_register_client();
    write(request);
    auto& session = *request.mutable_join()->mutable_session();
    session.set_ttl_ms(5'000);
    session.set_salt("salt");
    secret_
      = detail::make_secret(session_id{write(request).session().id()}, "salt");
  }

  void take_the_next_suffix() {
    pb::Request request;
    request.mutable_put()->set_key(
      detail::with_suffix("/q/", journal_.state().revision.value + 2));
    write(request);
    request.mutable_put()->set_key("/q/");
    request.mutable_put()->set_sequence(true);
    write(request);
  }

  void read_too_much() {
    constexpr size_t value_bytes = 64 * limits::kib;
    pb::Request request;
    request.mutable_put()->set_key("/big");
    request.mutable_put()->set_value(std::string(value_bytes, 'v'));
    write(request);
    for (size_t i = 0; i <= limits::page_bytes / value_bytes; ++i)
      request.mutable_txn()->add_then()->mutable_get()->set_key("/big");
    write(request);
  }

  void crowd_a_lock() {
    pb::Request request;
    auto& acquire = *request.mutable_acquire();
    acquire.set_lock("crowded");
    acquire.set_mode(pb::Acquire::SHARED);
    // The name that the next holder would be given.
    acquire.set_holder(
      fmt::format("holder-{}", journal_.state().revision.value + 2));
    write(request);
    acquire.clear_holder();
    acquire.set_value(std::string(limits::lock_value_bytes, 'v'));
    for (size_t i = 0; i < limits::lock_bytes / limits::lock_value_bytes; ++i)
      write(request);
    acquire.clear_value();
    // Its refusal names only some of the holders.
    acquire.set_mode(pb::Acquire::EXCLUSIVE);
    write(request);
    acquire.set_mode(pb::Acquire::PREEMPT);
    write(request);
  }

  void reenter_a_lock() {
    pb::Request request;
    request.mutable_acquire()->set_lock("deep");
    request.mutable_acquire()->set_holder("me");
    for (size_t i = 0; i <= limits::reentries; ++i)
      write(request);
  }

  void fill_a_group() {
    pb::Request request;
    request.mutable_register_actor()->set_name("g");
    request.mutable_register_actor()->set_group(true);
    for (size_t i = 0; i <= limits::group_actors; ++i) {
      request.mutable_register_actor()->set_id(i);
      write(request);
    }
    pb::Request close;
    close.mutable_close_session()->set_id(detail::session_of(secret_).value);
    write(close);
    secret_.clear();
  }

  void define_all_jobs() {
    constexpr auto large = limits::cluster_instances / limits::job_instances;
    pb::Request request;
    auto& change = *request.mutable_change_job();
    change.mutable_put()->set_type("e");
    // One is refused for its instances, and the last for being one too many.
    for (size_t i = 0; i <= limits::jobs + 1; ++i) {
      change.set_path(fmt::format("t/n/{}", i));
      change.mutable_put()->set_instances(i <= large ? limits::job_instances
                                                     : 0);
      write(request);
    }
  }

  /// Each write is below the floor, so only its bar adds to the client's
  /// record.
  void be_evicted_by_a_bar() {
    pb::Request request;
    request.mutable_rebalance();
    request.mutable_write_id()->set_client(1);
    do
      request.mutable_write_id()->set_barred(++sequence_);
    while (!journal_.write(request, {}).value().unknown_client());
  }

  recorder journal_{wide_bounds()};
  std::string secret_;
  uint64_t sequence_ = 0;
};

} // namespace

} // namespace althing::testing

int main(int argc, char** argv) try {
  std::filesystem::path into = std::vector<char*>{argv, argv + argc}.at(1);
  althing::testing::mixed_workload{}.record(into / "mixed.bin");
  althing::testing::limits_workload{}.record(into / "limits.bin");
} catch (const std::exception& failure) {
  std::cerr << "record_journal: " << failure.what() << '\n';
  return 2;
}
