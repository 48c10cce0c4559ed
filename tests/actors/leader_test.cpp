#include "actors/fixture.hpp"

namespace althing::testing {

ALTHING_CLUSTER_SUITE(leaders);

TEST_P(leaders, only_one_node_holds_the_token_and_the_others_name_it) {
  found(3, {.advertise_http = "web:80"});
  add_worker("w");
  auto head = leader();
  auto held
    = user.ask(leader_of(head), confirm_leader_request{}).as<leadership>();
  auto others = followers();
  others.emplace_back("w");
  for (const auto& name : others) {
    for (const auto& refused :
         {user.ask(leader_of(name), confirm_leader_request{}),
          user.ask(leader_of(name), transfer_request{}),
          ask(name, put_request{.key = "/a", .options = {.forward = false}}),
          ask(name, get_request{.key = "/a", .options = {.forward = false}})}) {
      auto details = ALTHING_REJECTION(refused, not_leader);
      ASSERT_TRUE(details.leader);
      EXPECT_EQ(details.leader->name, head);
      EXPECT_EQ(details.leader->address, simulation::address_of(head));
      EXPECT_EQ(details.leader->http, "web:80");
      EXPECT_EQ(details.epoch, held.epoch);
    }
  }
  EXPECT_FALSE(get(head, "/a"));
  EXPECT_FALSE(
    ask(head, put_request{.key = "/a", .options = {.forward = false}}).error);
}

TEST_P(leaders, a_typed_error_arrives_whole_across_nodes) {
  found();
  ASSERT_FALSE(world.start_client("c", {followers()[0]}));
  auto details = ALTHING_REJECTION(
    ask("c", put_request{.key = "/a", .options = {.forward = false}}),
    not_leader);
  EXPECT_EQ(details.leader.value().name, leader());
}

TEST_P(leaders, code_without_the_token_cannot_append) {
  found();
  auto head = leader();
  auto journal = parts(head).actors().journal;
  auto current
    = user.ask(leader_of(head), confirm_leader_request{}).as<leadership>();
  // The registry would stop its node on meeting this entry.
  detail::append_entry poison{detail::make_payload("\xff\xff")};
  detail::token_issuer forger;
  for (const auto& request : {detail::append_request{},
                              forger.issue(current.epoch).authorize(poison)})
    EXPECT_EQ(
      user
        .await(user.begin_as<detail::index_reply>(
          caf::actor_cast<caf::actor>(journal), caf::make_message(request)))
        .code(),
      errc::not_leader);
  put(head, "/a", "still working");
}

TEST_P(leaders, a_deposed_holder_commits_nothing_and_names_no_false_leader) {
  found();
  auto old = leader();
  auto other = followers()[0];
  put(old, "/a", "first");
  world.isolate(old);
  auto write
    = user.begin(registry(old),
                 put_request{.key = "/a", .value = "deposed", .options = {1s}});
  auto confirmation = user.begin(leader_of(old), confirm_leader_request{});
  put(other, "/a", "successor");
  EXPECT_EQ(user.await(write).code(), errc::outcome_unknown);
  EXPECT_FALSE(ALTHING_REJECTION(user.await(confirmation), not_leader).leader);
  world.heal();
  world.run_for(2s);
  EXPECT_EQ(get(old, "/a"), "successor");
}

TEST_P(leaders, writes_resume_soon_after_the_leader_dies_or_freezes) {
  found();
  add_client("c");
  epoch last;
  for (auto is_killed : {true, false}) {
    ask("c",
        transfer_request{ask("c", status_request{}).as<node_status>().name});
    auto head = leader();
    put("c", "/a", "before");
    auto start = world.now();
    if (is_killed)
      world.kill(head);
    else
      world.pause(head);
    put("c", "/a", "after");
    EXPECT_LT(world.now() - start, is_killed ? 100ms : 700ms);
    auto now = ask("c", status_request{}).as<node_status>().epoch;
    EXPECT_GT(now, std::exchange(last, now));
    if (is_killed)
      restart(head);
    world.run_for(1s);
  }
}

TEST_P(leaders, a_transfer_under_load_fails_no_write) {
  found();
  auto target = followers()[1];
  auto before = current_revision("n1");
  std::vector<answer_ptr> writes;
  answer_ptr transfer;
  for (size_t count = 0; count < 300; ++count) {
    writes.push_back(
      user.begin(registry(voters[count % 3]), put_request{"/a"}));
    if (count == 100)
      transfer = user.begin(registry("n1"), transfer_request{target});
    world.run_for(200us);
  }
  EXPECT_EQ(user.await(transfer).as<leadership>().leader.name, target);
  for (const auto& write : writes)
    EXPECT_FALSE(user.await(write).error);
  EXPECT_EQ(current_revision("n1").value, before.value + writes.size());
}

TEST_P(leaders, writes_wait_while_the_target_of_a_transfer_catches_up) {
  found();
  auto head = leader();
  auto target = followers()[0];
  world.set_disk(target, {.is_hung = true});
  auto before = put(head, "/a", "1");
  auto transfer = user.begin(registry(head), transfer_request{target});
  world.run_for(10ms);
  auto write = user.begin(registry(head), put_request{"/a", "2"});
  world.run_for(200ms);
  EXPECT_FALSE(transfer->has_arrived);
  EXPECT_FALSE(write->has_arrived);
  world.set_disk(target, {});
  EXPECT_EQ(user.await(transfer).as<leadership>().leader.name, target);
  EXPECT_EQ(user.await(write).as<put_result>().revision, before.next());
}

TEST_P(leaders, the_leader_actor_hands_over_to_any_other_voter) {
  found();
  auto old = leader();
  auto next = user.ask(leader_of(old), transfer_request{}).as<leadership>();
  EXPECT_NE(next.leader.name, old);
  EXPECT_EQ(leader(), next.leader.name);
  EXPECT_EQ(ask(old, transfer_request{next.leader.name}).as<leadership>().epoch,
            next.epoch);
}

TEST_P(leaders, a_transfer_that_cannot_succeed_is_refused_and_writes_go_on) {
  found();
  auto head = leader();
  auto gone = followers()[0];
  EXPECT_EQ(ask("n1", transfer_request{"nobody"}).code(), errc::not_found);
  world.pause(gone);
  EXPECT_EQ(ask(head, transfer_request{gone}).code(),
            errc::no_server_available);
  EXPECT_EQ(
    ALTHING_REJECTION(ask(head, transfer_request{gone}), no_server_available)
      .name,
    gone);
  put(head, "/a", "1");
  EXPECT_EQ(leader(), head);
}

TEST_P(leaders, a_leader_whose_disk_hangs_steps_down) {
  found();
  auto stuck = leader();
  world.set_disk(stuck, {.is_hung = true});
  world.run_for(4s);
  auto next = leader();
  EXPECT_NE(next, stuck);
  put(next, "/a", "1");
  world.set_disk(stuck, {});
  EXPECT_EQ(get(stuck, "/a"), "1");
}

TEST_P(leaders, an_idle_cluster_keeps_its_leader_and_logs_nothing) {
  found();
  add_worker("w");
  world.run_for(1s);
  auto before = world.log();
  world.run_for(60s);
  EXPECT_EQ(world.log(), before);
  EXPECT_THAT(before, HasSubstr("[w] " + leader() + " leads"));
  EXPECT_THAT(before, HasSubstr("[n2] w joined"));
}

} // namespace althing::testing
