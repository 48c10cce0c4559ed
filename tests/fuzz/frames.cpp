// Bytes at a node's two ports. Wherever they are split, the node must do the
// same with them.

#include "althing/detail/check.hpp"
#include "althing/detail/names.hpp"
#include "althing/http/request_reader.hpp"
#include "althing/journal/raft/founding.hpp"
#include "althing/transport/connection_manager.hpp"
#include "althing/transport/handshake.hpp"

#include "fixed_environment.hpp"
#include "require.hpp"
#include "script.hpp"
#include "targets.hpp"

namespace althing::detail::fuzz {

namespace {

using trace = std::vector<std::string>;

/// A connection manager between fakes, which note all that it does.
class wired_node : socket_layer, connection_manager::routes {
public:
  wired_node(const script::Frames& script, size_t piece) : piece_(piece) {
    auto role = pb::Role_IsValid(script.role()) ? script.role() : pb::CLIENT;
    set_up(node_, "a", role, env_);
    transport_plan plan;
    if (role != pb::VOTER || script.joins())
      plan.endpoints = {"b:1", "c:1"};
    if (role == pb::VOTER)
      plan_voter(script, plan);
    board_.emplace(node_, plan, static_cast<socket_layer&>(*this),
                   static_cast<connection_manager::routes&>(*this));
  }

  trace play(const script::Frames& script) {
    try {
      board_->run();
      for (const auto& step : script.steps())
        take(step);
      while (!sockets_.empty())
        close(sockets_.begin()->first);
    } catch (const fatal_error& failure) {
      require(script.joins() && script.is_founded(),
              "only a voter that is told to join another cluster stops");
      note("stop", {}, failure.what());
      return std::move(trace_);
    }
    require(callers_.empty(), "each caller that was opened is closed");
    require(node_.stats->native_connections == 0, "no connection is left");
    return std::move(trace_);
  }

private:
  struct fake_socket {
    bool was_dialed = false;
    bool has_received = false;
    frame_reader written{};
  };

  void plan_voter(const script::Frames& script, transport_plan& plan) {
    pb::Identity identity;
    identity.set_name("a");
    identity.set_directory(plan.directory = 1);
    founding_plan founders{{}, script.joins()};
    if (!script.joins())
      founders.listed = {address_of("a"), address_of("b"), address_of("c")};
    if (script.is_founded()) {
      auto& bootstrap = *identity.mutable_charter();
      bootstrap.set_cluster(7);
      for (const auto& voter : founders.listed) {
        auto& founder = *bootstrap.add_founders();
        founder.set_name(voter.name());
        founder.set_address(voter.address());
        founder.set_directory(static_cast<uint64_t>(bootstrap.founders_size()));
      }
    }
    founding_.emplace(identity, "memory", node_.self, founders, *env_);
    plan.voters = founding_->voters();
    plan.bootstrap = founding_->bootstrap();
    is_founded_ = plan.bootstrap.has_value();
  }

  void take(const script::Frames::Step& step) {
    if (auto id = connection_for(step)) {
      send(id, step);
      if (step.close() && sockets_.contains(id))
        close(id);
    }
    if (step.has_open_line() && is_direct(step.open_line()))
      board_->open_connection(node_.new_link_id(), step.open_line(), "b:1");
    if (step.has_voters() && founding_) {
      const auto& listed = step.voters().voters();
      board_->on_voters({{listed.begin(), listed.end()},
                         {directory_id{9}},
                         listed.size() % 2 == 0});
    }
    if (step.has_view())
      board_->on_view(step.view());
    if (founding_ && founding_->bootstrap()
        && !std::exchange(is_founded_, true))
      board_->on_founded(*founding_->bootstrap());
    auto end = env_->time + std::chrono::milliseconds{step.pass_ms() % 8192};
    for (auto next = board_->run(); env_->time < end; next = board_->run())
      env_->time = std::min(end, std::max(next, env_->time + 100ms));
  }

  link_id connection_for(const script::Frames::Step& step) {
    if (step.has_guest()) {
      auto& id = inbound_.at(step.guest() % inbound_.size());
      if (!sockets_.contains(id)) {
        sockets_[id = node_.new_link_id()];
        board_->all_connections().on_accepted(id);
      }
      return id;
    }
    std::vector<link_id> dialed;
    for (const auto& [id, each] : sockets_)
      if (each.was_dialed && step.has_dialed())
        dialed.push_back(id);
    return dialed.empty() ? link_id{} : dialed[step.dialed() % dialed.size()];
  }

  void send(link_id id, const script::Frames::Step& step) {
    std::string bytes;
    if (!std::exchange(sockets_.at(id).has_received, true))
      bytes = connection_magic;
    for (const auto& frame : step.frames())
      append_frame(bytes, frame);
    bytes = flipped(bytes + step.tail(), step.flips());
    for (size_t at = 0; at < bytes.size(); at += piece_)
      board_->all_connections().on_bytes(id, bytes.substr(at, piece_));
  }

  void close(link_id id) {
    sockets_.erase(id);
    board_->all_connections().on_closed(id);
  }

  void note(const char* what, link_id id, std::string_view detail = {}) {
    trace_.push_back((what + std::to_string(id.value)).append(detail));
  }

  void connect(link_id id, const std::string& address,
               std::string first_bytes) override {
    note("connect", id, address);
    sockets_[id].was_dialed = true;
    transmit(id, first_bytes);
  }

  size_t transmit(link_id id, std::string_view bytes) override {
    note("transmit", id, bytes);
    require(sockets_.contains(id), "a node writes only to open sockets");
    auto& written = sockets_.at(id).written;
    written.feed(bytes);
    pb::Frame frame;
    while (written.next(max_frame_bytes, frame) == frame_reader::outcome::frame)
      continue;
    require(written.buffered() == 0, "a node writes only whole frames");
    return 0;
  }

  void disconnect(link_id id) override {
    note("disconnect", id);
    require(sockets_.erase(id) == 1, "a socket is closed once");
  }

  void set_reading(link_id id, bool enabled) override {
    note(enabled ? "resume" : "pause", id);
  }

  std::function<void(pb::Frame)>
  sender_for(link_id, std::shared_ptr<byte_gauge>) override {
    return {};
  }

  void deliver(link_ptr from, pb::Frame&& frame, charge_ptr) override {
    note("deliver", from->id, frame.SerializeAsString());
    auto was_dialed = sockets_.at(from->id).was_dialed;
    require(from->role == pb::CLIENT || !check_node_name(from->name),
            "a node's name is well formed");
    if (frame.has_raft() || frame.has_petition() || frame.has_verdict()
        || frame.has_beat() || frame.has_level_check()
        || frame.has_state_hash())
      require(from->role == pb::VOTER && node_.role == pb::VOTER && !was_dialed,
              "only voters exchange Raft's frames");
    else if (frame.has_requests() || frame.has_encoded_requests())
      require(callers_.contains(from->id), "only a caller sends requests");
    else if (frame.has_mail())
      require(from->role != pb::CLIENT && is_direct(from->lane),
              "only members exchange mail, and on its own lanes");
    else
      require((frame.has_replies() || frame.has_view()) && from == uplink_,
              "all else comes from the uplink");
  }

  void caller_opened(link_ptr caller) override {
    note("opened", caller->id, caller->name);
    require(callers_.insert(caller->id).second, "a caller is opened once");
  }

  void caller_closed(link_id caller) override {
    note("closed", caller);
    require(callers_.erase(caller) == 1, "only an open caller is closed");
  }

  void uplink_changed(link_ptr uplink) override {
    note("uplink", uplink ? uplink->id : link_id{});
    uplink_ = std::move(uplink);
  }

  void peer_met(const pb::Hello& hello, bool was_dialed) override {
    note("met", {}, hello.node().name());
    require(founding_.has_value(), "only a voter meets peers");
    try {
      if (was_dialed)
        founding_->meet(hello);
    } catch (const fatal_error& failure) {
      // A node may stop over what it finds at a voter's address.
      note("stop", {}, failure.what());
    }
  }

  void peer_linked(const std::string& name) override {
    note("linked", {}, name);
  }

  void peer_lost(const std::string& name) override {
    note("lost", {}, name);
  }

  void connection_changed(pb::Lane, link_id id, link_ptr line) override {
    note(line ? "line" : "no line", id);
  }

  size_t piece_;
  std::shared_ptr<fixed_environment> env_
    = std::make_shared<fixed_environment>();
  node_context node_;
  std::optional<founding> founding_;
  bool is_founded_ = false;
  std::optional<connection_manager> board_;
  std::map<link_id, fake_socket> sockets_;
  std::array<link_id, 4> inbound_;
  std::set<link_id> callers_;
  link_ptr uplink_;
  trace trace_;
};

/// The whole requests, up to the first that is unreadable.
trace read_http(const std::string& bytes, size_t piece) {
  using stage = http::request_reader::stage;
  http::request_reader reader;
  trace found;
  for (size_t at = 0; at < bytes.size(); at += piece) {
    reader.feed(bytes.substr(at, piece));
    for (auto now = reader.advance();
         now != stage::idle && now != stage::header && now != stage::body;
         now = reader.advance()) {
      if (now == stage::unreadable) {
        require(reader.refusal().status / 100 == 4, "the client is blamed");
        return found;
      }
      require(reader.body_bound() <= limits::request_bytes,
              "no body may be larger than a request");
      if (now == stage::whole) {
        const auto& x = reader.current();
        found.insert(found.end(), {x.method, x.target, x.session,
                                   x.idempotency_key, x.host, x.body});
        reader.reset();
      }
    }
  }
  return found;
}

} // namespace

bool frames(std::string_view input) {
  script::Frames script;
  if (!parse_script(input, script))
    return false;
  auto whole = limits::gib;
  auto piece = size_t{script.piece()} + 1;
  require(wired_node{script, whole}.play(script)
            == wired_node{script, piece}.play(script),
          "frames mean the same wherever they are split");
  require(read_http(script.http(), whole) == read_http(script.http(), piece),
          "HTTP requests mean the same wherever they are split");
  return true;
}

} // namespace althing::detail::fuzz
