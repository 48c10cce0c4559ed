#include "althing/registry/replica.hpp"

#include "althing/detail/check.hpp"
#include "althing/registry/state/reads.hpp"
#include "althing/registry/state/writes.hpp"
#include "althing/requests/validation.hpp"

#include <fmt/core.h>

namespace althing::detail {

namespace {

constexpr timespan progress_interval = 1s;
constexpr timespan congestion_poll = 10ms;
/// The longest that the history may exceed its bounds while watches are served.
constexpr timespan trim_delay = 1s;

bool is_short(const pb::Request& read) {
  return read.has_get() || read.has_exists() || read.has_members();
}

} // namespace

replica::replica(const node_context& node, const registry_bounds& bounds,
                 proposer propose, hash_monitor::sender send_hash)
  : service(node, 3 * node.election_timeout), propose_(std::move(propose)),
    state_(bounds), watches_(state_, out_), backups_(*node.env),
    hashes_(node, std::move(send_hash)), plain_(node, requests_, out_) {
}

void replica::on_view(const pb::ClusterView& view) {
  auto is_same_leader = view.epoch() == view_.epoch()
                        && view.leader().name() == view_.leader().name();
  update_view(view);
  if (!is_same_leader)
    resend_all();
}

/// The journal knows the level at the start, and the state knows of upgrades.
void replica::update_view(pb::ClusterView view) {
  view.set_level(std::max({view.level(), view_.level(), state_.level.value}));
  if (view.level() > node_.max_level.value)
    throw fatal_error{fmt::format(
      "the cluster is at level {}, and this node supports only level {}",
      view.level(), node_.max_level.value)};
  set_view(std::move(view));
}

void replica::on_peer_linked(const std::string& name) {
  if (view_.leader().name() == name)
    resend_all();
}

void replica::take_confirmed_reads() {
  while (!confirmed_.empty() && confirmed_.begin()->first <= applied_) {
    auto id = confirmed_.extract(confirmed_.begin()).value().second;
    auto* read = requests_.find(id);
    if (read && read->is_above_level)
      on_level_confirmed(*read);
    else if (read && !is_write(read->request))
      queue_read(*read);
  }
  // While this replica lags, the reads run out one after the other.
  if (confirmed_.size() > 4 * request_table::max_requests)
    confirmed_.clear();
}

void replica::queue_read(const pending_request& read) {
  (is_short(read.request) ? short_reads_ : long_reads_).push_back(read.id());
}

void replica::serve_reads() {
  if (auto limit = new_step(); !plain_.serve_reads(state_, applied_, limit))
    has_more_ = true;
  // Some may have been handed over.
  has_more_ = has_more_ || requests_.has_due(has_leader());
  for (auto* reads : {&short_reads_, &long_reads_}) {
    auto limit = new_step();
    for (; !reads->empty() && limit.has_room(); reads->pop_front())
      if (auto* read = requests_.find(reads->front()))
        serve(*read);
    has_more_ = has_more_ || !reads->empty();
  }
}

/// No answer may come from a state that is not there, or not whole.
bool replica::must_wait(const pending_request& read) const {
  auto is_loading = view_.cluster() == 0 || view_.condition().is_loading();
  return restoring_ || (read.request.stale() && is_loading)
         || (runner_.is_unsettled() && !is_short(read.request));
}

void replica::serve(pending_request& read) {
  if (must_wait(read)) {
    // Marked as sent, it ends as `timeout` and not as `no_leader`.
    if (restoring_)
      requests_.mark_sent(read);
    requests_.postpone(read);
    return;
  }
  pb::Reply reply;
  if (!is_open(read.caller) || read.caller->is_congested())
    reply = refusal(reject::with(errc::overloaded));
  else if (read.is_above_level)
    reply = refusal(reject::upgrade_needed(level(), read.needed_level));
  else if (read.request.has_watch())
    reply = start_watch(read);
  else if (read.request.has_backup())
    reply = backups_.serve(state_, view_, read.request.backup());
  else
    reply = answer_read(state_, read.request, *node_.env);
  requests_.answer(read, std::move(reply));
}

/// The rights may have changed while the request waited.
pb::Reply replica::start_watch(const pending_request& read) {
  const auto& wanted = read.request.watch();
  if (auto refused = guard_.check_watch(*read.caller, wanted.key()))
    return refusal(std::move(*refused));
  return watches_.start(read.caller, read.caller_id, wanted);
}

bool replica::apply(const committed_entries& committed, step& limit) {
  ALTHING_CHECK(committed.first <= applied_.next());
  write_observer answer = [this](uint64_t origin, const pb::Request& request,
                                 pb::Reply&& reply) {
    if (origin == node_.process.value && !plain_.on_reply(request.id(), reply))
      requests_.settle(request.id(), std::move(reply));
  };
  put_observer answer_put = [this](uint64_t origin, const plain_request& put) {
    if (origin != node_.process.value
        || plain_.on_put(put.id, state_.revision, put.key))
      return;
    pb::Reply reply;
    reply.set_revision(state_.revision.value);
    reply.set_replicated(true);
    reply.mutable_key()->assign(put.key);
    requests_.settle(put.id, std::move(reply));
  };
  using outcome = entry_runner::outcome;
  auto next = applied_.next().value - committed.first.value;
  for (; next < committed.entries.size(); ++next) {
    const auto& bytes = *committed.entries[next];
    auto reached = bytes.empty()
                     ? outcome::done
                     : runner_.run(state_, bytes, answer, limit, answer_put);
    ALTHING_CHECK(reached != outcome::malformed);
    if (reached == outcome::unfinished)
      break;
    hashes_.add(++applied_, hash_of(state_));
  }
  if (state_.level > level())
    update_view(view_);
  hashes_.run(view_);
  take_confirmed_reads();
  return next == committed.entries.size();
}

void replica::restore(const snapshot_part& part) {
  if (part.first) {
    restoring_.emplace(state_.bounds);
    // Two sets of keys would take twice the memory, so reads wait instead.
    capture_.reset();
    plain_.hand_over_all();
    state_.keys.clear();
    state_.entities.clear();
  }
  ALTHING_CHECK(restoring_.has_value() && part.covers >= applied_);
  restore_part(*restoring_, part.bytes);
  if (!part.last)
    return;
  // Watches must have seen all of the old history before it goes.
  step whole;
  watches_.flush(whole);
  // What slow readers keep is of the old state, and would go uncounted.
  std::vector<pin> pins;
  watches_.add_pins(pins);
  backups_.add_pins(pins);
  for (auto& each : pins)
    each.since = 0;
  limit_pins(std::move(pins), UINT64_MAX, state_.bounds.history.weight);
  pins_checked_at_ = 0;
  state_ = std::move(*restoring_);
  restoring_.reset();
  trimmer_ = {};
  applied_ = part.covers;
  update_view(view_);
  watches_.rescan();
  // The snapshot may cover writes of this node, whose results it holds.
  resend_all();
  take_confirmed_reads();
}

snapshot_part replica::capture(bool first) {
  if (first) {
    capture_.emplace(state_);
    capture_covers_ = applied_;
    capture_since_ = state_.retired();
  }
  ALTHING_CHECK(capture_.has_value());
  snapshot_part part{capture_covers_, capture_->next_part(), first, false};
  part.last = capture_->is_done();
  if (part.last)
    capture_.reset();
  return part;
}

bool replica::can_dispatch() const {
  return true;
}

revision replica::known_revision() const {
  return state_.revision;
}

void replica::acknowledge_watch(watch_key key) {
  watches_.acknowledge(key);
}

void replica::cancel_watch(watch_key key) {
  watches_.cancel(key);
}

void replica::cancel_watches_of(link_id caller) {
  watches_.cancel_all_of(caller);
}

void replica::end_watches(const pb::Error& reason) {
  watches_.end_all(reason);
}

void replica::end_forbidden_watches() {
  watches_.end_refused([this](const link& caller, std::string_view key) {
    return guard_.check_watch(caller, key);
  });
}

void replica::run_watches() {
  has_more_ = false;
  auto now = node_.now();
  if (now >= progress_at_) {
    progress_at_ = now + progress_interval;
    watches_.report_progress();
  }
  if (watches_.is_blocked() && now >= unblock_at_) {
    unblock_at_ = now + congestion_poll;
    watches_.unblock();
  }
  // First, so that `compacted` does not depend on how the entries were batched.
  flush_watches();
  auto has_new_watches = !long_reads_.empty();
  serve_reads();
  if (has_new_watches)
    flush_watches();
  backups_.tick();
  limit_memory();
  if (!restoring_)
    publish_stats();
}

void replica::flush_watches() {
  auto limit = new_step();
  auto now = node_.now();
  auto is_done = watches_.flush(limit);
  has_more_ = has_more_ || !is_done;
  // A watch that keeps up survives any burst, so each has its turn first.
  trim_by_ = is_done ? never : std::min(trim_by_, now + trim_delay);
  if (!is_done && now < trim_by_)
    return;
  trim_by_ = never;
  trimmer_.trim(state_.history, state_.bounds.history, now);
}

void replica::limit_memory() {
  // Slow readers may keep as much again as the state may take.
  auto limit
    = std::max<size_t>(state_.quota_bytes + state_.entities.rows().weight(),
                       state_.bounds.history.weight);
  if (auto retired = state_.retired();
      retired - pins_checked_at_ > limit / 16) {
    pins_checked_at_ = retired;
    std::vector<pin> pins;
    watches_.add_pins(pins);
    backups_.add_pins(pins);
    if (capture_)
      pins.push_back({capture_since_, capture_->weight_left()});
    limit_pins(std::move(pins), retired, limit);
  }
  auto is_tidying = state_.tidy();
  for (auto tidying = new_step(); is_tidying && tidying.has_room();)
    is_tidying = state_.tidy();
  has_more_ = has_more_ || is_tidying;
  node_.stats->is_tidying = is_tidying;
}

void replica::publish_stats() {
  auto& stats = *node_.stats;
  stats.keys = state_.keys.size();
  stats.stored_bytes = state_.keys.weight();
  stats.history_bytes = state_.history.weight();
  stats.quota_bytes = state_.quota_bytes;
  stats.entity_bytes = state_.entities.total().bytes;
  stats.peak_bytes
    = std::max(stats.peak_bytes.load(),
               stats.stored_bytes + stats.entity_bytes + stats.history_bytes);
  stats.entity_quota_bytes = state_.entity_quota_bytes;
  stats.sessions = state_.sessions.all().size();
  stats.locks = state_.locks.all().size();
  stats.jobs = state_.jobs.job_count();
  stats.watches = watches_.size();
  stats.queued_requests += plain_.size();
}

instant replica::deadline() const {
  if (has_more_)
    return node_.now();
  auto watches_at = watches_.empty() ? never : progress_at_;
  if (watches_.is_blocked())
    watches_at = unblock_at_;
  return std::min(
    {service::deadline(), watches_at, backups_.deadline(), plain_.deadline()});
}

} // namespace althing::detail
