#pragma once

#include "althing/journal/journal_host.hpp"
#include "althing/journal/lag_monitor.hpp"
#include "althing/journal/standstill_monitor.hpp"
#include "althing/shell/shell.hpp"

#include <fmt/format.h>

namespace althing::detail {

/// What the actors of all journals have in common: the leader actor's requests,
/// and the feeding of the registry.
template <class Base, class Journal>
class journal_shell : public shell<Base>, protected Journal::host {
public:
  using shell<Base>::shell;

protected:
  /// The handlers of `journal_actor` and of `alarm`, after `more`.
  template <class... Handlers>
  typename Base::behavior_type behavior_with(Handlers... more) {
    return {
      [this](run_now) { this->run_and_rearm(); },
      [this](const append_request& request) { return append(request); },
      [this](const confirm_request& request) { return confirm(request); },
      std::move(more)...,
      [this](const hand_over_request& request) {
        return order([&](auto done) { journal_->hand_over(request, done); });
      },
      [this](const voter_change_request& request) {
        return order(
          [&](auto done) { journal_->change_voters(request, done); });
      },
      [this](level_reached reached) { record_level(reached.level); },
      [this](name_taken x) { on_name_taken(x.is_taken); },
      [this](const alarm& rung) { this->on_alarm(rung); },
    };
  }

  /// Marks the stored journal, so that no release below the level opens it.
  virtual void record_level(cluster_level level) = 0;

  /// With Raft the leader checks that, when a voter enlists.
  virtual void on_name_taken(bool) {
  }

  virtual void on_lagging(bool) {
  }

  void send_voter_update(const voter_update& update) {
    shim::send(this, this->actors().transport, update);
    shim::send(this, this->actors().leader, update);
    publish_soon();
  }

  /// Null until it is opened.
  Journal* journal() {
    this->schedule_run();
    return journal_.get();
  }

  typename Journal::host& as_host() {
    return *this;
  }

  /// Runs the journal, which must be open.
  instant run_journal() {
    auto next = journal_->run();
    auto now = this->node().now();
    auto position = journal_->position();
    if (std::pair latest{lag_.judge(position, now), position.is_loaded};
        std::exchange(condition_, latest) != latest) {
      on_lagging(latest.first >= lag_monitor::verdict::behind);
      send_view(view_);
    }
    if (standstill_.is_stalled(position, journal_->last_as_leader(), now)
        && journal_->resign()) {
      this->node().log->warn("this leader has applied nothing for too long, "
                             "and hands over");
      next = now;
    }
    if (now >= publish_at_ || now < changing_until_) {
      publish_at_ = now + publish_interval;
      this->node().stats->journal.set(journal_->status());
    }
    return next;
  }

  /// And after each run for a while. No voter has answered a new leader at
  /// first, and that must not stand for a whole interval.
  void publish_soon() {
    publish_at_ = {};
    changing_until_ = this->node().now() + publish_interval;
  }

  void send_token(producer_token token, log_index takeover,
                  pb::VoterList voters) {
    shim::send(this, this->actors().leader,
               token_granted{std::make_shared<producer_token>(std::move(token)),
                             takeover, std::move(voters)});
  }

  void send_view(pb::ClusterView view) {
    publish_soon();
    view_ = view;
    add_condition(view);
    shim::send(this, this->actors().replica, view_changed{std::move(view)});
  }

  void send_voters(pb::VoterList voters) {
    std::vector<std::string> names;
    for (const auto& voter : voters.voters())
      names.push_back(voter.name());
    if (auto before = std::exchange(voter_names_, names);
        !before.empty() && before != names)
      this->node().log->info("the voters are now {}", fmt::join(names, ", "));
    shim::send(this, this->actors().leader,
               voters_committed{std::move(voters)});
  }

  std::unique_ptr<Journal> journal_;

private:
  using callback = journal_host::callback;

  static constexpr timespan publish_interval = 40ms;

  void add_condition(pb::ClusterView& view) const {
    using enum lag_monitor::verdict;
    auto [judged, is_loaded] = condition_;
    if (judged == current)
      return;
    auto& condition = *view.mutable_condition();
    condition.set_is_loading(!is_loaded);
    condition.set_trouble(
      !is_loaded ? "is still loading the cluster's data"
      : judged == behind
        ? "lags behind the leader"
        : "applies no entries; unless it loads a snapshot, check its disk");
    // Callers of release 0.1.0 move only then. And this node's membership runs
    // out, so that its instances go where they can run.
    if (judged == stuck && !this->node().leads_in(view))
      view.clear_leader();
  }

  static caf::error unopened() {
    return to_caf_error(reject::with(errc::not_leader));
  }

  caf::result<index_reply> append(const append_request& request) {
    if (journal() == nullptr)
      return unopened();
    auto result = journal_->append(request);
    if (const auto* error = std::get_if<pb::Error>(&result))
      return to_caf_error(*error);
    return index_reply{std::get<log_index>(result)};
  }

  caf::result<index_reply> confirm(const confirm_request& request) {
    if (journal() == nullptr)
      return unopened();
    auto promise = this->template make_response_promise<index_reply>();
    journal_->confirm(request, [promise](const index_or_error& result) mutable {
      if (const auto* error = std::get_if<pb::Error>(&result))
        promise.deliver(to_caf_error(*error));
      else
        promise.deliver(index_reply{std::get<log_index>(result)});
    });
    return promise;
  }

  template <class Give>
  caf::result<empty_result> order(Give give) {
    if (journal() == nullptr)
      return unopened();
    auto promise = this->template make_response_promise<empty_result>();
    give([promise](const rejection& failure) mutable {
      if (failure)
        promise.deliver(to_caf_error(*failure));
      else
        promise.deliver(empty_result{});
    });
    return promise;
  }

  void revoke() override {
    shim::send(this, this->actors().leader, token_revoked{});
  }

  void apply(committed_entries entries, callback then) override {
    this->ask(this->actors().replica, std::move(entries),
              [then = std::move(then)](empty_result) { then(); });
  }

  void restore(snapshot_part part, callback then) override {
    this->ask(this->actors().replica, std::move(part),
              [then = std::move(then)](empty_result) { then(); });
  }

  void capture(bool first, std::function<void(snapshot_part)> then) override {
    this->ask(
      this->actors().replica, capture_part{first},
      [then = std::move(then)](snapshot_part& part) { then(std::move(part)); });
  }

  void entry_committed(timespan took) override {
    this->node().stats->commit_latency.add(took);
  }

  lag_monitor lag_{sick_after(this->node().election_timeout)};
  standstill_monitor standstill_{
    std::max<timespan>(2s, 4 * this->node().election_timeout)};
  /// With whether the registry is loaded.
  std::pair<lag_monitor::verdict, bool> condition_{
    lag_monitor::verdict::loading, false};
  /// As the journal gave it.
  pb::ClusterView view_;
  instant publish_at_;
  instant changing_until_;
  std::vector<std::string> voter_names_;
};

} // namespace althing::detail
