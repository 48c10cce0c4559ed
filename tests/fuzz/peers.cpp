// Frames after the handshake, into up to three voters and a relay.
//
// Voters are trusted. Once a frame is forged in the name of one, any voter may
// stop, and their states may differ. Until then, whatever callers ask, none
// does. A relay never stops, whatever its uplink says.

#include "althing/detail/check.hpp"
#include "althing/registry/relay.hpp"
#include "althing/requests/validation.hpp"
#include "althing/testing/memory_disk.hpp"

#include "guest.hpp"
#include "require.hpp"
#include "script.hpp"
#include "targets.hpp"
#include "voter.hpp"

#include <list>

namespace althing::detail::fuzz {

namespace {

using peer_step = script::Peers::Step;

constexpr size_t relay_place = script::Peers::RELAY;

/// Of one script, so that none is slow for its length alone.
constexpr timespan longest_script = 4s;

/// Until the nodes rest. Each small part of a snapshot takes a few rounds.
constexpr size_t most_rounds = 200'000;
constexpr size_t most_rounds_after_lies = 500;

link identity_of(script::Peers::Caller who, link_id id, bool has_tls) {
  link identity{id, {}, pb::CLIENT, {}};
  identity.is_admin = who != script::Peers::CLIENT;
  if (who == script::Peers::W1 || who == script::Peers::W2) {
    identity.name = who == script::Peers::W1 ? "w1" : "w2";
    identity.role = pb::WORKER;
  } else if (who == script::Peers::D) {
    identity.name = "d";
    identity.role = pb::VOTER;
    identity.directory = 4;
  } else if (has_tls) {
    auto letter = identity.is_admin ? 'a' : 'c';
    identity.proved = {std::string(1, letter), std::string(64, letter)};
  }
  return identity;
}

/// Empty if the flips have made it malformed.
pb::Frame as_received(const pb::Frame& sent, const flip_list& flips) {
  pb::Frame frame;
  if (!frame.ParseFromString(flipped(sent.SerializeAsString(), flips)))
    frame.Clear();
  return frame;
}

/// A voter reads plain requests itself, and must see what Protobuf would.
void check_plain(const std::string& bytes) {
  if (count_plain(bytes) == 0)
    return;
  pb::Requests parsed;
  require(parsed.ParseFromString(bytes), "plain requests can be parsed");
  auto next = parsed.mutable_requests()->begin();
  visit_plain(bytes, [&next](const plain_request& seen, std::string_view) {
    auto& x = *next++;
    const auto& id = x.write_id();
    auto before = x.SerializeAsString();
    require(!validate(x, link{}) && x.SerializeAsString() == before,
            "a plain request is valid, and in its canonical form");
    require(seen.id == x.id() && seen.timeout_ms == x.timeout_ms()
              && seen.is_put == x.has_put() && seen.value == x.put().value()
              && seen.key == (x.has_put() ? x.put().key() : x.get().key())
              && seen.client == id.client() && seen.nonce == id.nonce()
              && seen.sequence == id.sequence() && seen.floor == id.floor(),
            "a plain request is read as Protobuf reads it");
  });
}

class small_cluster {
public:
  explicit small_cluster(const script::Peers& script)
    : script_(script), size_(1 + script.other_voters() % 3) {
    set_up(relay_node_, "w3",
           script.relay_is_client() ? pb::CLIENT : pb::WORKER, env_);
    relay_.emplace(relay_node_);
    for (size_t index = 0; index < size_; ++index) {
      pb::Identity identity;
      identity.set_name(voter_id(index).name);
      identity.set_directory(voter_id(index).directory.value);
      storage::save_identity(*places_.at(index).disk.open(), identity);
      start(index);
    }
    settle();
  }

  void take(const peer_step& step) {
    auto at = static_cast<size_t>(step.at());
    at = at == relay_place ? at : at % size_;
    if (at == relay_place && !uplink_)
      link_relay();
    ask(at, step);
    if (step.has_forge())
      forge(at, step);
    if (step.has_cut())
      cut(at, step.cut());
    if (step.restart())
      restart(at);
    if (!step.hold())
      pass(std::chrono::milliseconds{step.pass_ms() % 4096});
  }

  void finish() {
    settle();
    // Each replica keeps a revision that is too large for its history a while.
    env_->time += 5s;
    std::map<log_index, std::string> states;
    for (auto& each : places_) {
      if (!each.node || has_forged_)
        continue;
      auto state = each.node->checked_state();
      require(
        states.try_emplace(each.node->registry().applied(), state).first->second
          == state,
        "replicas that have applied the same entries are equal");
    }
    for (size_t at = 0; at < places_.size(); ++at)
      stop(at);
  }

private:
  struct place {
    testing::memory_disk disk;
    std::optional<voter> node;
    std::list<guest> guests;
    std::map<script::Peers::Caller, guest*> latest;
    bool is_cut = false;
  };

  service* registry_at(size_t at) {
    if (at == relay_place)
      return &*relay_;
    auto& node = places_.at(at).node;
    return node ? &node->registry() : nullptr;
  }

  /// An actor that throws stops its node. `at` and the like throw what is no
  /// `fatal_error`, but they too act before any harm is done.
  template <class Action>
  void on_voter(size_t at, Action action) {
    if (!has_forged_) {
      action();
      return;
    }
    try {
      action();
    } catch (const fatal_error&) {
      discard(at);
    } catch (const std::out_of_range&) {
      discard(at);
    } catch (const std::bad_optional_access&) {
      discard(at);
    }
  }

  void start(size_t at) {
    auto& own = places_.at(at);
    on_voter(at, [&] {
      own.node.emplace(script_, at, ++starts_, env_, own.disk.open(),
                       std::bind_front(&small_cluster::carry, this, at));
    });
  }

  void stop(size_t at) {
    if (auto& node = places_.at(at).node)
      node->registry().hand_over_plain();
    if (auto* registry = registry_at(at)) {
      registry->stop();
      for (const auto& each : places_.at(at).guests)
        require(!each.is_waiting(), "each request is answered");
    }
    discard(at);
  }

  void discard(size_t at) {
    auto& own = places_.at(at);
    if (at == 0 || at == relay_place)
      unlink_relay();
    own.node.reset();
    own.latest.clear();
    own.guests.clear();
    tell_others(at, false);
  }

  void restart(size_t at) {
    stop(at);
    if (at == relay_place)
      relay_.emplace(relay_node_);
    else
      start(at);
    tell_others(at, true);
  }

  void cut(size_t at, bool is_cut) {
    places_.at(at).is_cut = is_cut;
    tell_others(at, !is_cut);
    if (at == relay_place && !is_cut)
      link_relay();
  }

  void tell_others(size_t of, bool is_up) {
    for (size_t at = 0; at < size_ && of != relay_place; ++at)
      if (auto& node = places_.at(at).node; node && at != of)
        node->on_link(voter_id(of).name, is_up);
  }

  void carry(size_t from, const std::string& to, pb::Frame frame) {
    for (size_t at = 0; at < size_; ++at) {
      auto& target = places_.at(at);
      if (voter_id(at).name == to && target.node
          && (at == from || (!target.is_cut && !places_.at(from).is_cut))) {
        target.node->receive(voter_id(from), std::move(frame));
        return;
      }
    }
  }

  /// To the voter "a".
  void link_relay() {
    unlink_relay();
    auto id = relay_node_.new_link_id();
    auto is_up = [this, id] {
      return uplink_ && uplink_->id == id && !places_[relay_place].is_cut;
    };
    auto down = std::make_shared<link>(
      link{id, "w3", relay_node_.role, [this, is_up](pb::Frame frame) {
             if (is_up())
               from_uplink_.push_back(std::move(frame));
           }});
    uplink_ = std::make_shared<link>(
      link{id, "a", pb::VOTER, [this, is_up, down](pb::Frame frame) {
             if (auto& node = places_[0].node; node && is_up())
               node->post([&node, down, frame = std::move(frame)]() mutable {
                 node->registry().receive(down, *frame.mutable_requests());
               });
           }});
    relay_->set_uplink(uplink_);
    if (auto* registry = registry_at(0))
      registry->open(down);
  }

  void unlink_relay() {
    if (auto* registry = registry_at(0); registry != nullptr && uplink_)
      registry->close(uplink_->id);
    uplink_.reset();
    from_uplink_.clear();
    relay_->set_uplink(nullptr);
  }

  void ask(size_t at, const peer_step& step) {
    auto* registry = registry_at(at);
    if (registry == nullptr)
      return;
    auto& own = places_.at(at);
    auto*& from = own.latest[step.from()];
    if (from == nullptr || !from->is_open())
      from = &own.guests.emplace_back(
        *registry,
        identity_of(step.from(), relay_node_.new_link_id(), script_.has_tls()));
    pb::Frame frame;
    auto& requests = *frame.mutable_requests();
    *requests.mutable_requests() = step.ask();
    *requests.mutable_acknowledged_watches() = step.acknowledge();
    *requests.mutable_cancelled_watches() = step.cancel();
    check_plain(flipped(requests.SerializeAsString(), step.flips()));
    from->ask(as_received(frame, step.flips()).requests());
    if (step.hang_up())
      from->hang_up();
  }

  void forge(size_t at, const peer_step& step) {
    auto frame = as_received(step.forge(), step.flips());
    auto& node = places_.at(at).node;
    if (at == relay_place && (frame.has_replies() || frame.has_view())) {
      from_uplink_.push_back(std::move(frame));
    } else if (node) {
      has_forged_ = true;
      node->receive(voter_id(static_cast<size_t>(step.as()) % 4),
                    std::move(frame));
    }
  }

  /// Runs all nodes until none has mail, and says when more will be due.
  instant settle() {
    auto has_mail = [](const place& x) { return x.node && !x.node->is_idle(); };
    auto rounds = has_forged_ ? most_rounds_after_lies : most_rounds;
    for (size_t round = 0; round < rounds; ++round) {
      auto next = never;
      for (size_t at = 0; at < size_; ++at) {
        auto& node = places_.at(at).node;
        if (node && (round == 0 || !node->is_idle()))
          on_voter(at, [&] { due_.at(at) = node->run(); });
        if (node && node->is_removed())
          stop(at);
        next = std::min(next, node ? due_.at(at) : never);
      }
      for (auto& frame : std::exchange(from_uplink_, {}))
        relay_->receive_from_uplink(*uplink_, frame);
      relay_->run();
      if (std::none_of(places_.begin(), places_.end(), has_mail))
        return std::min(next, relay_->deadline());
    }
    // Voters that were lied to may disagree for ever, though each still runs.
    require(has_forged_, "the cluster comes to rest");
    for (size_t at = 0; at < size_; ++at)
      discard(at);
    return never;
  }

  void pass(timespan span) {
    auto end = std::min(env_->time + span, ends_at_);
    for (auto next = settle(); env_->time < end; next = settle())
      env_->time = std::min(end, std::max(next, env_->time + 10ms));
  }

  const script::Peers& script_;
  size_t size_;
  std::shared_ptr<fixed_environment> env_
    = std::make_shared<fixed_environment>();
  instant ends_at_ = env_->time + longest_script;
  node_context relay_node_;
  std::optional<relay> relay_;
  link_ptr uplink_;
  std::vector<pb::Frame> from_uplink_;
  std::array<place, 4> places_;
  std::array<instant, 3> due_;
  uint64_t starts_ = 0;
  bool has_forged_ = false;
};

} // namespace

bool peers(std::string_view input) {
  script::Peers script;
  if (!parse_script(input, script))
    return false;
  small_cluster cluster{script};
  for (const auto& step : script.steps())
    cluster.take(step);
  cluster.finish();
  return true;
}

} // namespace althing::detail::fuzz
