#include "voter.hpp"

#include "require.hpp"

namespace althing::detail::fuzz {

namespace {

/// So small that a short script meets each of them.
constexpr registry_bounds tight_bounds{
  .history = {.changes = 8, .weight = 4096},
  .retries = {.clients = 4, .results_per_client = 3, .weight = 2048},
  .idempotency = {.lifetime = 500ms, .weight = 512},
  .sessions = 5,
  .totals_lifetime = 500ms,
  .snapshot_part_weight = 512,
  .keys_erased_singly = 1,
};

std::unique_ptr<node_context> context_for(const script::Peers& script,
                                          size_t index, uint64_t run,
                                          std::shared_ptr<environment> env) {
  auto node = std::make_unique<node_context>();
  set_up(*node, voter_id(index).name, pb::VOTER, std::move(env));
  node->process = process_id{run};
  node->quota_bytes = script.has_small_quota() ? 700 : limits::mib;
  node->entity_quota_bytes = node->quota_bytes;
  node->has_tls = script.has_tls();
  node->rebalance_on_join = script.rebalance_on_join();
  return node;
}

raft::settings settings_for(const script::Peers& script, size_t index) {
  raft::settings settings;
  settings.self = voter_id(index);
  settings.flow = {512, 2048, 1024};
  settings.flow.cached_weight = 1024;
  for (size_t each = 0; each <= script.other_voters() % 3; ++each) {
    auto& peer = *settings.founders.add_peers();
    peer.set_name(voter_id(each).name);
    peer.set_address(address_of(peer.name()).address());
    peer.set_directory(voter_id(each).directory.value);
  }
  return settings;
}

journal_tuning tuning_for(const script::Peers& script) {
  journal_tuning tuning;
  tuning.snapshot_after_entries = uint64_t{script.snapshot_after()} + 1;
  tuning.retained_weight = 256;
  return tuning;
}

std::vector<snapshot_part> parts_of(replica& registry) {
  std::vector<snapshot_part> parts;
  do
    parts.push_back(registry.capture(parts.empty()));
  while (!parts.back().last);
  return parts;
}

std::string state_of(replica& registry) {
  // This trims the history.
  registry.run();
  std::string bytes;
  for (const auto& part : parts_of(registry))
    bytes += part.bytes;
  // No snapshot has these indexes: each replica builds its own.
  const auto& state = registry.state();
  for (const auto& [session, member] : state.members.all())
    member.AppendToString(&bytes);
  for (const auto& [name, lock] : state.locks.all()) {
    pb::Lock listed;
    lock.copy_to(name, listed);
    listed.AppendToString(&bytes);
  }
  return bytes;
}

} // namespace

raft::peer_id voter_id(size_t index) {
  return {std::string(1, static_cast<char>('a' + index)),
          directory_id{index + 1}};
}

voter::voter(const script::Peers& script, size_t index, uint64_t run,
             std::shared_ptr<environment> env,
             std::shared_ptr<storage::directory> dir, sender send)
  : node_(context_for(script, index, run, std::move(env))),
    send_(std::move(send)),
    journal_(settings_for(script, index), tuning_for(script), *node_->env,
             std::make_shared<storage::voter_store>(
               std::move(dir), node_->self.name(), *node_->env, 2048),
             *this),
    producer_(*node_, *this,
              [this](const std::string& to, const pb::LevelCheck& check) {
                pb::Frame frame;
                *frame.mutable_level_check() = check;
                send_(to, std::move(frame));
              }),
    registry_(*node_, tight_bounds, std::bind_front(&voter::propose, this)),
    caller_(
      *node_->env,
      [this](pb::Frame frame) {
        registry_.receive(own_link_, *frame.mutable_requests());
      },
      [this] { post([] {}); }),
    scheduler_(*node_, caller_) {
  if (index == 0)
    twin_.emplace(*node_, tight_bounds, nullptr);
  own_link_ = std::make_shared<link>(link{
    link_id{UINT64_MAX}, node_->self.name(), pb::VOTER,
    [this](pb::Frame frame) { caller_.receive(*frame.mutable_replies()); }});
  registry_.open(own_link_);
  registry_.set_delegate([this](pb::Request&& request) {
    post([this, id = ticket{request.id()}] {
      registry_.on_delegated_reply(id, refusal(reject::with(errc::timeout)));
    });
  });
}

void voter::receive(const raft::peer_id& from, pb::Frame frame) {
  post([this, from, frame = std::move(frame)]() mutable {
    if (frame.has_raft())
      journal_.receive(from, std::move(*frame.mutable_raft()));
    else if (frame.has_verdict())
      registry_.on_response(frame.verdict());
    else if (frame.has_level_check())
      producer_.on_level_check(from.name, frame.level_check());
    else if (frame.has_state_hash())
      registry_.on_state_hash(from.name, frame.state_hash());
    else if (frame.has_petition())
      producer_.propose(frame.petition(), [this, from](pb::Verdict response) {
        pb::Frame answer;
        *answer.mutable_verdict() = std::move(response);
        send_(from.name, std::move(answer));
      });
  });
}

void voter::on_link(const std::string& peer, bool is_up) {
  post([this, peer, is_up] {
    if (is_up)
      registry_.on_peer_linked(peer);
    else
      journal_.link_lost(peer);
  });
}

instant voter::run() {
  for (const auto& task : std::exchange(inbox_, {}))
    task();
  auto next = journal_.run();
  producer_.run();
  next = std::min(next, caller_.run());
  registry_.run();
  if (twin_)
    twin_->run();
  scheduler_.run(registry_.state(), registry_.view());
  return std::min({next, producer_.deadline(), registry_.deadline()});
}

std::string voter::checked_state() {
  auto state = state_of(registry_);
  require(!twin_ || state_of(*twin_) == state,
          "a replica that was restored equals one that was not");
  return state;
}

void voter::reload_twin() {
  for (const auto& part : parts_of(*twin_))
    twin_->restore(part);
}

void voter::propose(const std::string& to, pb::Petition proposal) {
  pb::Frame frame;
  *frame.mutable_petition() = std::move(proposal);
  send_(to, std::move(frame));
}

void voter::transmit(std::vector<raft::envelope> messages) {
  for (auto& [to, message] : messages) {
    pb::Frame frame;
    *frame.mutable_raft() = std::move(message);
    send_(to, std::move(frame));
  }
}

void voter::on_disk(raft_journal::disk_queue, raft_journal::callback work,
                    raft_journal::callback then) {
  post(std::move(work));
  post(std::move(then));
}

void voter::grant(producer_token token, log_index takeover) {
  token_granted granted{
    std::make_shared<producer_token>(std::move(token)), takeover,
    raft::voters_in(journal_.core().committed_configuration())};
  post([this, granted] { producer_.grant(granted); });
}

void voter::revoke() {
  post([this] { producer_.revoke(); });
}

void voter::announce(const std::string& leader, epoch of) {
  pb::ClusterView view;
  view.set_cluster(7);
  view.set_epoch(of.value);
  if (!leader.empty())
    *view.mutable_leader() = address_of(leader);
  post([this, view] {
    registry_.on_view(view);
    producer_.on_view(view);
  });
}

void voter::apply(committed_entries entries, raft_journal::callback then) {
  post([this, entries = std::move(entries)] {
    registry_.apply(entries);
    if (twin_)
      twin_->apply(entries);
    producer_.on_view(registry_.view());
    const auto& state = registry_.state();
    if (node_->leads_in(registry_.view()))
      producer_.on_progress(registry_.applied(), state.time,
                            !state.sessions.all().empty());
  });
  post(std::move(then));
}

void voter::restore(snapshot_part part, raft_journal::callback then) {
  post([this, part = std::move(part)] {
    registry_.restore(part);
    if (twin_)
      twin_->restore(part);
  });
  post(std::move(then));
}

void voter::capture(bool first, std::function<void(snapshot_part)> then) {
  post([this, first, then = std::move(then)] {
    if (first && twin_)
      reload_twin();
    then(registry_.capture(first));
  });
}

void voter::configuration_committed(const pb::Configuration& committed) {
  post([this, voters = raft::voters_in(committed)] {
    producer_.on_voters(voters);
  });
}

void voter::append(append_request request, index_callback done) {
  post([this, request = std::move(request), done = later(std::move(done))] {
    done(journal_.append(request));
  });
}

void voter::confirm(confirm_request request, index_callback done) {
  post([this, request = std::move(request), done = later(std::move(done))] {
    journal_.confirm(request, done);
  });
}

void voter::hand_over(hand_over_request request,
                      std::function<void(rejection)> done) {
  post([this, request = std::move(request), done = later(std::move(done))] {
    journal_.hand_over(request, done);
  });
}

void voter::change_voters(voter_change_request request,
                          std::function<void(rejection)> done) {
  post([this, request = std::move(request), done = later(std::move(done))] {
    journal_.change_voters(request, done);
  });
}

} // namespace althing::detail::fuzz
