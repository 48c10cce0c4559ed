#include "althing/journal/journal_actor.hpp"

#include "althing/detail/check.hpp"
#include "althing/journal/enlistment.hpp"
#include "althing/journal/raft_journal.hpp"

namespace althing::detail {

namespace {

using raft_journal_actor
  = journal_actor::extend_with<peer_listener>::extend<takes<alarm>>;

class journal_shell : public shell<raft_journal_actor::base>,
                      private raft_journal::host {
public:
  journal_shell(caf::actor_config& config, actor_setup setup,
                raft_journal_setup journal)
    : shell(config, std::move(setup)), setup_(std::move(journal)),
      enlistment_(node()) {
  }

  behavior_type make_behavior() override {
    return {
      [this](const append_request& request) { return append(request); },
      [this](const confirm_request& request) { return confirm(request); },
      [this](const hand_over_request& request) { return hand_over(request); },
      [this](const voter_change_request& request) {
        return change_voters(request);
      },
      [this](run_now) { run_and_rearm(); },
      [this](link_frame& received) {
        on_frame(*received.from, received.frame);
      },
      [this](const peer_met& met) { on_peer_met(met); },
      [this](const peer_lost& lost) {
        if (auto* open = journal())
          open->link_lost(lost.name);
      },
      [this](uplink_changed& changed) {
        enlistment_.set_uplink(std::move(changed.link));
        touch();
      },
      [this](const alarm& rung) { on_alarm(rung); },
    };
  }

private:
  static constexpr timespan publish_interval = 40ms;
  static constexpr size_t max_known = 256;

  /// Null until the cluster is founded.
  raft_journal* journal() {
    touch();
    return journal_.get();
  }

  instant run() override {
    if (setup_->founding.charter() && !std::exchange(is_opening_, true))
      open();
    if (!journal_)
      return never;
    auto next = std::min(journal_->run(), enlistment_.run());
    if (auto now = node().now(); now >= publish_at_) {
      publish_at_ = now + publish_interval;
      node().stats->journal.set(journal_->status());
    }
    return next;
  }

  void on_frame(const link& from, pb::Frame& frame) {
    if (auto* open = journal(); open != nullptr && frame.has_raft())
      open->receive({from.name, directory_id{from.directory}},
                    std::move(*frame.mutable_raft()));
    else if (!is_removed_)
      enlistment_.on_replies(frame.replies());
  }

  void stop() override {
    enlistment_.set_uplink(nullptr);
    journal_.reset();
    setup_.reset();
  }

  void open() {
    if (setup_->store->identity().has_charter()) {
      start_raft();
      return;
    }
    auto charter = *setup_->founding.charter();
    offload(
      setup_->log_executor,
      [store = setup_->store, charter] { store->save_charter(charter); },
      [this, charter] {
        start_raft();
        shim::send(this, actors().transport, cluster_founded{charter});
      });
  }

  void start_raft() {
    auto settings = setup_->founding.raft_settings();
    settings.flow = setup_->tuning.flow;
    settings.election_timeout = node().election_timeout;
    settings.disk_timeout
      = std::max(settings.disk_timeout, 4 * node().election_timeout);

    journal_ = std::make_unique<raft_journal>(
      settings, setup_->tuning, *node().env, setup_->store, as_host());
    announce({}, epoch{});
  }

  raft_journal::host& as_host() {
    return *this;
  }

  void on_peer_met(const peer_met& met) {
    touch();
    const auto& hello = met.hello;
    if (known_.size() >= max_known)
      known_.clear();
    known_[hello.node().name()] = hello.node();
    if (!met.was_dialed)
      return;
    if (hello.dismissed())
      removed(raft::removal_notice(node().self.name()));
    else if (auto complaint = setup_->founding.meet(hello))
      node().log->warn("{}", *complaint);
  }

  static caf::error unfounded() {
    return to_caf_error(reject::with(errc::not_leader));
  }

  caf::result<index_reply> append(const append_request& request) {
    if (journal() == nullptr)
      return unfounded();
    auto result = journal_->append(request);
    if (const auto* error = std::get_if<pb::Error>(&result))
      return to_caf_error(*error);
    return index_reply{std::get<log_index>(result)};
  }

  caf::result<index_reply> confirm(const confirm_request& request) {
    if (journal() == nullptr)
      return unfounded();
    auto promise = make_response_promise<index_reply>();
    journal_->confirm(request, [promise](const index_or_error& result) mutable {
      if (const auto* error = std::get_if<pb::Error>(&result))
        promise.deliver(to_caf_error(*error));
      else
        promise.deliver(index_reply{std::get<log_index>(result)});
    });
    return promise;
  }

  caf::result<empty_result> hand_over(const hand_over_request& request) {
    return order(&raft_journal::hand_over, request);
  }

  caf::result<empty_result> change_voters(const voter_change_request& request) {
    return order(&raft_journal::change_voters, request);
  }

  template <class Method, class Request>
  caf::result<empty_result> order(Method method, const Request& request) {
    if (journal() == nullptr)
      return unfounded();
    auto promise = make_response_promise<empty_result>();
    ((*journal_).*method)(request, [promise](const rejection& failure) mutable {
      if (failure)
        promise.deliver(to_caf_error(*failure));
      else
        promise.deliver(empty_result{});
    });
    return promise;
  }

  void transmit(std::vector<raft::envelope> messages) override {
    send_to_peers batch;
    for (auto& [to, message] : messages)
      *batch.frames.emplace_back(std::move(to), pb::Frame{})
         .second.mutable_raft()
        = std::move(message);
    shim::send(this, actors().transport, std::move(batch));
  }

  void on_disk(raft_journal::disk_queue queue, raft_journal::callback work,
               raft_journal::callback then) override {
    offload(queue == raft_journal::disk_queue::log ? setup_->log_executor
                                                   : setup_->snapshot_executor,
            std::move(work), std::move(then));
  }

  void grant(producer_token token, log_index takeover) override {
    token_granted granted{
      std::make_shared<producer_token>(std::move(token)), takeover,
      raft::voters_in(journal_->core().committed_configuration())};
    shim::send(this, actors().leader, std::move(granted));
  }

  void revoke() override {
    shim::send(this, actors().leader, token_revoked{});
  }

  void announce(const std::string& leader, epoch of) override {
    view_changed changed;
    changed.view.set_cluster(setup_->founding.charter()->cluster());
    changed.view.set_epoch(of.value);
    if (!leader.empty()) {
      *changed.view.mutable_leader()
        = leader == node().self.name() ? node().self : known_[leader];
      changed.view.mutable_leader()->set_name(leader);
    }
    publish_at_ = {};
    shim::send(this, actors().registry, std::move(changed));
  }

  void apply(committed_entries entries, raft_journal::callback then) override {
    ask(actors().registry, std::move(entries),
        [then = std::move(then)](empty_result) { then(); });
  }

  void restore(snapshot_part part, raft_journal::callback then) override {
    ask(actors().registry, std::move(part),
        [then = std::move(then)](empty_result) { then(); });
  }

  void capture(bool first, std::function<void(snapshot_part)> then) override {
    ask(
      actors().registry, capture_part{first},
      [then = std::move(then)](snapshot_part& part) { then(std::move(part)); });
  }

  void configuration_changed(const pb::Configuration& latest) override {
    setup_->founding.follow(latest);
    send_roll();
  }

  void configuration_committed(const pb::Configuration& committed) override {
    auto voters = raft::voters_in(committed);
    std::vector<std::string> names;
    for (const auto& voter : voters.voters())
      names.push_back(voter.name());
    if (auto before = std::exchange(voter_names_, names);
        !before.empty() && before != names)
      node().log->info("the voters are now {}", fmt::join(names, ", "));
    node().stats->is_promoted
      = is_listed_in(committed) && raft::has_voter(committed, own_id());
    shim::send(this, actors().leader, voters_committed{std::move(voters)});
    send_roll();
  }

  raft::peer_id own_id() const {
    return {node().self.name(),
            directory_id{setup_->store->identity().directory()}};
  }

  bool is_listed_in(const pb::Configuration& voters) const {
    return raft::has_peer(voters, own_id())
           && raft::find_peer(voters, node().self.name())->address()
                == node().self.address();
  }

  void send_roll() {
    const auto& core = journal_->core();
    voter_roll roll{setup_->founding.voters(),
                    {},
                    !is_listed_in(core.committed_configuration())
                      && !raft::has_removed(core.configuration(), own_id())};
    for (const auto& removal : core.committed_configuration().removals())
      roll.removed.emplace_back(removal.directory());
    shim::send(this, actors().transport, std::move(roll));
    publish_at_ = {};
  }

  void removed(const std::string& notice) override {
    if (!std::exchange(is_removed_, true))
      shim::send(this, actors().membership, leave_cluster{notice});
  }

  void log_synced(timespan took) override {
    node().stats->sync_latency.add(took);
  }

  void entry_committed(timespan took) override {
    node().stats->commit_latency.add(took);
  }

  std::optional<raft_journal_setup> setup_;
  enlistment enlistment_;
  bool is_opening_ = false;
  bool is_removed_ = false;
  instant publish_at_;
  std::vector<std::string> voter_names_;
  std::unique_ptr<raft_journal> journal_;
  /// As the voters describe themselves, with their HTTP addresses.
  std::map<std::string, pb::NodeAddress> known_;
};

} // namespace

std::pair<journal_actor, peer_listener>
spawn_raft_journal(caf::actor_system& system, actor_setup setup,
                   raft_journal_setup journal) {
  auto spawned
    = system.spawn<journal_shell>(std::move(setup), std::move(journal));
  return {spawned, spawned};
}

} // namespace althing::detail
