#include "althing/transport/connection_manager.hpp"

#include <gmock/gmock.h>
#include <spdlog/logger.h>

namespace althing::detail {

namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

struct manual_clock : environment {
  instant time{1h};

  instant now() override {
    return time;
  }

  uint64_t random() override {
    return 0;
  }
};

std::string bytes_of(const pb::Frame& frame) {
  std::string bytes;
  append_frame(bytes, frame);
  return bytes;
}

pb::Frame request_frame(size_t value_bytes = 0) {
  pb::Frame frame;
  frame.mutable_requests()->add_requests()->mutable_put()->set_value(
    std::string(value_bytes, 'v'));
  return frame;
}

/// The transport of voter n1, whose one peer is n2, between fakes.
class transport : public ::testing::Test,
                  protected socket_layer,
                  protected connection_manager::routes {
protected:
  struct fake_socket {
    std::string written;
    size_t unsent = 0;
    bool is_stalled = false;
    bool is_open = true;
    bool is_reading = true;
  };

  transport() {
    node.env = clock;
    node.log
      = std::make_shared<logger>(std::make_shared<spdlog::logger>("silent"));
    node.role = pb::VOTER;
    node.self.set_name("n1");
    node.election_timeout = 300ms;
    transport_plan plan;
    plan.bootstrap.emplace().set_cluster(7);
    for (const auto* name : {"n1", "n2"})
      plan.voters.push_back(hello_of(pb::VOTER, name).node());
    board.emplace(node, plan, static_cast<socket_layer&>(*this),
                  static_cast<connection_manager::routes&>(*this));
  }

  static pb::Hello hello_of(pb::Role role, const std::string& name) {
    pb::Hello hello;
    hello.set_protocol_version(protocol_version);
    hello.set_cluster(7);
    hello.set_role(role);
    hello.mutable_node()->set_name(name);
    hello.mutable_node()->set_address(name + ":7400");
    return hello;
  }

  link_id accept() {
    auto id = node.new_link_id();
    sockets[id];
    board->all_connections().on_accepted(id);
    return id;
  }

  link_id introduce(link_id id, const pb::Hello& hello) {
    pb::Frame frame;
    *frame.mutable_hello() = hello;
    feed(id, std::string{connection_magic} + bytes_of(frame));
    return id;
  }

  link_id accept_client() {
    return introduce(accept(), hello_of(pb::CLIENT, ""));
  }

  void feed(link_id id, const std::string& bytes) {
    board->all_connections().on_bytes(id, bytes);
  }

  void pass(timespan span) {
    for (auto end = clock->time + span; clock->time < end;)
      clock->time = std::min(end, std::max(board->run(), clock->time + 1ms));
    board->run();
  }

  void connect(link_id id, const std::string&, std::string bytes) override {
    sockets[id].written = std::move(bytes);
    dialed.push_back(id);
  }

  size_t transmit(link_id id, std::string_view bytes) override {
    auto& to = sockets[id];
    if (to.is_stalled)
      return to.unsent += bytes.size();
    to.written += bytes;
    return 0;
  }

  void disconnect(link_id id) override {
    sockets[id].is_open = false;
  }

  void set_reading(link_id id, bool enabled) override {
    sockets[id].is_reading = enabled;
  }

  std::function<void(pb::Frame)>
  sender_for(link_id, std::shared_ptr<byte_gauge>) override {
    return {};
  }

  void deliver(link_ptr from, pb::Frame&&, charge_ptr cost) override {
    senders.push_back(from->name);
    mailbox.push_back(std::move(cost));
  }

  void caller_opened(link_ptr caller) override {
    last_caller = std::move(caller);
  }

  void caller_closed(link_id) override {
  }

  void uplink_changed(link_ptr) override {
  }

  void peer_met(const pb::Hello&, bool) override {
  }

  void peer_linked(const std::string&) override {
  }

  void connection_changed(pb::Lane, link_id, link_ptr) override {
  }

  void peer_lost(const std::string& name) override {
    lost.push_back(name);
  }

  std::shared_ptr<manual_clock> clock = std::make_shared<manual_clock>();
  node_context node;
  std::optional<connection_manager> board;
  std::map<link_id, fake_socket> sockets;
  std::vector<link_id> dialed;
  std::vector<std::string> senders;
  std::vector<charge_ptr> mailbox;
  std::vector<std::string> lost;
  link_ptr last_caller;
};

TEST_F(transport, frames_arrive_whole_however_the_bytes_are_split) {
  auto id = accept_client();
  for (auto byte : bytes_of(request_frame(10)) + bytes_of(request_frame(20)))
    feed(id, {byte});
  EXPECT_EQ(senders.size(), 2U);
}

TEST_F(transport, malformed_input_closes_that_connection_only) {
  auto bystander = accept_client();
  const std::string huge = "\xff\xff\xff\xff";
  for (const auto& bytes :
       {std::string{"G"}, "ALTH" + huge, "ALTH" + bytes_of(request_frame())}) {
    auto id = accept();
    feed(id, bytes);
    EXPECT_FALSE(sockets[id].is_open);
  }
  for (const auto& bytes : {huge, std::string{"\1\0\0\0\xff", 5}}) {
    auto id = accept_client();
    feed(id, bytes);
    EXPECT_FALSE(sockets[id].is_open);
  }
  EXPECT_TRUE(sockets[bystander].is_open);
  EXPECT_THAT(senders, IsEmpty());
}

TEST_F(transport, a_request_cannot_store_what_nests_too_deep_for_a_reply) {
  // Groups in field 15, which a spec does not have.
  auto spec_of = [](size_t depth) {
    pb::JobSpec spec;
    EXPECT_TRUE(spec.ParseFromString(std::string(depth, '\x7b')
                                     + std::string(depth, '\x7c')));
    return spec;
  };
  auto is_accepted = [this](const pb::JobSpec& spec) {
    pb::Frame frame;
    auto& request = *frame.mutable_requests()->add_requests();
    *request.mutable_change_job()->mutable_put() = spec;
    auto id = accept_client();
    feed(id, bytes_of(frame));
    return sockets[id].is_open;
  };
  pb::Frame answer;
  auto& reply = *answer.mutable_replies()->add_replies();
  *reply.add_jobs()->mutable_job()->mutable_spec() = spec_of(96);
  ASSERT_FALSE(pb::Frame{}.ParseFromString(answer.SerializeAsString()));
  EXPECT_FALSE(is_accepted(spec_of(96)));
  EXPECT_TRUE(is_accepted(spec_of(8)));
}

TEST_F(transport, a_refused_guest_is_told_why) {
  auto reason_for = [this](const pb::Hello& hello) {
    const auto& socket = sockets[introduce(accept(), hello)];
    return socket.is_open ? "accepted" : socket.written;
  };
  auto newer = hello_of(pb::CLIENT, "");
  newer.set_protocol_version(protocol_version + 1);
  EXPECT_THAT(reason_for(newer), HasSubstr("protocol version"));
  auto foreign = hello_of(pb::VOTER, "n2");
  foreign.set_cluster(8);
  EXPECT_THAT(reason_for(foreign), HasSubstr("different clusters"));
  EXPECT_THAT(reason_for(hello_of(pb::VOTER, "n1")), HasSubstr("not one of"));
  EXPECT_THAT(reason_for(hello_of(pb::WORKER, "a/b")), HasSubstr("malformed"));
}

TEST_F(transport, only_a_voter_may_speak_raft_and_it_speaks_as_itself) {
  pb::Frame raft;
  raft.mutable_raft()->set_term(9);
  auto worker = introduce(accept(), hello_of(pb::WORKER, "n2"));
  feed(worker, bytes_of(raft));
  EXPECT_FALSE(sockets[worker].is_open);
  feed(introduce(accept(), hello_of(pb::VOTER, "n2")), bytes_of(raft));
  EXPECT_THAT(senders, ElementsAre("n2"));
}

TEST_F(transport, a_new_incarnation_drops_the_connections_of_the_old_one) {
  auto hello = hello_of(pb::VOTER, "n2");
  hello.set_incarnation(1);
  auto old = introduce(accept(), hello);
  hello.set_incarnation(2);
  auto current = introduce(accept(), hello);
  EXPECT_FALSE(sockets[old].is_open);
  EXPECT_TRUE(sockets[current].is_open);
  EXPECT_THAT(lost, ElementsAre("n2"));
}

TEST_F(transport,
       a_worker_that_is_back_at_its_address_drops_its_old_connection) {
  auto hello = hello_of(pb::WORKER, "w");
  hello.set_incarnation(1);
  auto old = introduce(accept(), hello);
  hello.set_incarnation(2);
  auto current = introduce(accept(), hello);
  EXPECT_FALSE(sockets[old].is_open);
  hello.set_incarnation(3);
  hello.mutable_node()->set_address("elsewhere:7400");
  auto namesake = introduce(accept(), hello);
  EXPECT_TRUE(sockets[current].is_open);
  EXPECT_TRUE(sockets[namesake].is_open);
}

TEST_F(transport, a_stranger_that_dribbles_and_a_silent_caller_time_out) {
  auto stranger = accept();
  auto silent = accept_client();
  auto talking = accept_client();
  feed(stranger, std::string{"ALTH\0\1\0\0", 8});
  for (auto second = 0; second < 6; ++second) {
    feed(stranger, "x");
    feed(talking, bytes_of(request_frame()));
    pass(1s);
  }
  EXPECT_FALSE(sockets[stranger].is_open);
  EXPECT_FALSE(sockets[silent].is_open);
  EXPECT_TRUE(sockets[talking].is_open);
}

TEST_F(transport, a_pause_of_this_process_is_not_blamed_on_the_other_side) {
  auto id = accept_client();
  clock->time += 1h;
  board->run();
  EXPECT_TRUE(sockets[id].is_open);
}

TEST_F(transport, reading_pauses_while_too_much_waits_in_mailboxes) {
  auto id = accept_client();
  for (auto count = 0; count < 17; ++count)
    feed(id, bytes_of(request_frame(limits::mib)));
  pass(10s);
  EXPECT_FALSE(sockets[id].is_reading);
  mailbox.clear();
  pass(10ms);
  EXPECT_TRUE(sockets[id].is_reading);
  EXPECT_TRUE(sockets[id].is_open);
}

TEST_F(transport, many_small_requests_pause_a_caller_and_too_many_close_it) {
  auto frame_of = [](int requests) {
    pb::Frame frame;
    while (frame.requests().requests_size() < requests)
      frame.mutable_requests()->add_requests();
    return bytes_of(frame);
  };
  auto id = accept_client();
  feed(id, frame_of(1'000));
  EXPECT_TRUE(sockets[id].is_reading);
  feed(id, frame_of(10'000));
  EXPECT_FALSE(sockets[id].is_reading);
  EXPECT_TRUE(sockets[id].is_open);
  feed(id, frame_of(connections::max_requests_in_frame + 1));
  EXPECT_FALSE(sockets[id].is_open);
}

TEST_F(transport, a_caller_that_does_not_read_is_congested_and_then_cut_off) {
  auto id = accept_client();
  sockets[id].is_stalled = true;
  auto send = [&](int mebibytes) {
    for (auto count = 0; count < mebibytes; ++count) {
      board->all_connections().send(id, request_frame(limits::mib));
      board->run();
    }
  };
  send(17);
  EXPECT_TRUE(last_caller->is_congested());
  EXPECT_TRUE(sockets[id].is_open);
  send(80);
  EXPECT_FALSE(sockets[id].is_open);
}

TEST_F(transport, heartbeats_and_entries_use_different_connections) {
  board->run();
  ASSERT_EQ(dialed.size(), 2U);
  for (auto id : dialed)
    sockets[introduce(id, hello_of(pb::VOTER, "n2"))].written.clear();
  pb::Frame heartbeat;
  heartbeat.mutable_raft()->mutable_heartbeat();
  pb::Frame append;
  append.mutable_raft()->mutable_append();
  board->send_to_peer("n2", append);
  board->send_to_peer("n2", heartbeat);
  board->run();
  EXPECT_EQ(sockets[dialed[0]].written, bytes_of(heartbeat));
  EXPECT_EQ(sockets[dialed[1]].written, bytes_of(append));
}

TEST_F(transport, a_voter_that_the_log_lacks_is_dialed_back_while_it_stays) {
  board->run();
  dialed.clear();
  auto guest = introduce(accept(), hello_of(pb::VOTER, "n9"));
  board->run();
  ASSERT_EQ(dialed.size(), 2U);
  auto back = introduce(dialed[0], hello_of(pb::VOTER, "n9"));
  pb::Frame pong;
  pong.mutable_pong();
  auto is_kept_for = [&](timespan span) {
    for (auto end = clock->time + span; clock->time < end; pass(1s))
      for (auto id : {guest, back})
        feed(id, bytes_of(pong));
    return sockets[back].is_open;
  };
  EXPECT_TRUE(is_kept_for(2 * peer_dialer::linger_time));
  board->all_connections().on_closed(guest);
  EXPECT_FALSE(is_kept_for(2 * peer_dialer::linger_time));
}

TEST_F(transport, redialing_backs_off_until_the_peer_shows_itself) {
  for (auto step = 0; step < 10'000; ++step) {
    pass(1ms);
    for (auto id : dialed)
      board->all_connections().on_closed(id);
  }
  auto attempts = dialed.size();
  EXPECT_GT(attempts, 2 * 20U);
  EXPECT_LT(attempts, 2 * 50U);
  introduce(accept(), hello_of(pb::VOTER, "n2"));
  board->run();
  EXPECT_EQ(dialed.size(), attempts + 2);
}

} // namespace

} // namespace althing::detail
