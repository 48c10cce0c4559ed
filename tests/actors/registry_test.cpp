#include "actors/fixture.hpp"

namespace althing::testing {

ALTHING_CLUSTER_SUITE(keys);

TEST_P(keys, a_write_at_any_node_is_read_at_every_other) {
  found();
  add_worker("w");
  add_client("c");
  for (const std::string writer : {"n1", "n2", "n3", "w", "c"}) {
    auto written = put(writer, "/a", writer);
    for (const auto* reader : {"n1", "n2", "n3", "w", "c"}) {
      auto got = ask(reader, get_request{"/a"}).as<entry>();
      EXPECT_EQ(got.value, writer);
      EXPECT_EQ(got.revision, written);
      EXPECT_EQ(got.type, key_type::persistent);
    }
  }
}

TEST_P(keys, each_change_takes_the_next_revision_and_nothing_else_does) {
  found(1);
  auto first = put("n1", "/a", "1");
  open_session("n1");
  world.run_for(3s);
  auto missing = ask("n1", delete_request{"/none"}).as<delete_result>();
  EXPECT_EQ(missing.deleted, 0U);
  EXPECT_EQ(missing.revision, first);
  auto removed = ask("n1", delete_request{"/a"}).as<delete_result>();
  EXPECT_EQ(removed.deleted, 1U);
  EXPECT_EQ(removed.revision, first.next());
  EXPECT_EQ(put("n1", "/b", "1"), first.next().next());
}

TEST_P(keys, exists_reports_the_last_change_and_get_reports_not_found) {
  found(1);
  EXPECT_FALSE(ask("n1", exists_request{"/a"}).as<exists_result>().exists);
  EXPECT_THAT(
    ALTHING_REJECTION(ask("n1", get_request{"/a"}), not_found).message,
    HasSubstr("/a"));
  auto written = put("n1", "/a/", std::string{"\0\xff", 2});
  auto found = ask("n1", exists_request{"/a"}).as<exists_result>();
  EXPECT_TRUE(found.exists);
  EXPECT_EQ(found.revision, written);
  EXPECT_EQ(get("n1", "/a"), (std::string{"\0\xff", 2}));
}

TEST_P(keys, children_and_lists_match_by_segment_and_come_in_pages) {
  found(1);
  for (const auto* key : {"/a/c", "/a/b/x", "/a/b/y", "/ab", "/a"})
    put("n1", key, "v");
  EXPECT_THAT(ask("n1", children_request{"/"}).as<children_result>().children,
              ElementsAre("a", "ab"));
  auto first = ask("n1", children_request{"/a", 1}).as<children_result>();
  EXPECT_THAT(first.children, ElementsAre("b"));
  EXPECT_TRUE(first.more);
  auto second = ask("n1", children_request{"/a", 1, "b"}).as<children_result>();
  EXPECT_THAT(second.children, ElementsAre("c"));
  EXPECT_FALSE(second.more);
  std::vector<std::string> listed;
  for (list_result page{.more = true}; page.more;) {
    page = ask("n1", list_request{"/a", 3, listed.empty() ? "" : listed.back()})
             .as<list_result>();
    for (const auto& each : page.entries)
      listed.push_back(each.key);
  }
  EXPECT_THAT(listed, ElementsAre("/a", "/a/b/x", "/a/b/y", "/a/c"));
}

TEST_P(keys, a_page_ends_at_four_mebibytes) {
  found(1);
  for (const auto* key : {"/1", "/2", "/3", "/4", "/5"})
    put("n1", key, std::string(limits::value_bytes, 'x'));
  auto page = ask("n1", list_request{"/"}).as<list_result>();
  EXPECT_EQ(page.entries.size(), 3U);
  EXPECT_TRUE(page.more);
}

TEST_P(keys, a_failed_revision_condition_is_a_conflict_and_changes_nothing) {
  found();
  auto written
    = ask("n1",
          put_request{.key = "/a", .value = "1", .if_revision = revision{}})
        .as<put_result>()
        .revision;
  auto details = ALTHING_REJECTION(
    ask("n2", put_request{.key = "/a", .if_revision = revision{}}), conflict);
  EXPECT_EQ(details.key, "/a");
  EXPECT_EQ(details.revision, written);
  EXPECT_EQ(
    ask("n3", delete_request{.key = "/a", .if_revision = written.next()})
      .code(),
    errc::conflict);
  EXPECT_EQ(current_revision("n1"), written);
  EXPECT_FALSE(
    ask("n3", delete_request{.key = "/a", .if_revision = written}).error);
}

TEST_P(keys, a_put_checks_session_then_type_then_owner_then_revision) {
  found();
  auto owner = open_session("n1");
  auto other = open_session("n2");
  auto closed = open_session("n3");
  ask("n3", close_session_request{closed}).as<empty_result>();
  auto written = put_ephemeral("n1", "/e", owner);
  put_request request{"/e", "x", key_type::persistent, closed, revision{}};

  EXPECT_EQ(ALTHING_REJECTION(ask("n2", request), session_expired).session,
            closed.id);
  request.session = other;
  auto mismatch = ALTHING_REJECTION(ask("n2", request), type_mismatch);
  EXPECT_EQ(mismatch.key, "/e");
  EXPECT_EQ(mismatch.type, key_type::ephemeral);
  request.type = key_type::ephemeral;
  auto stranger = ALTHING_REJECTION(ask("n2", request), not_owner);
  EXPECT_EQ(stranger.key, "/e");
  EXPECT_EQ(stranger.owner, owner.id);
  EXPECT_EQ(stranger.caller, other.id);
  request.session = owner;
  EXPECT_EQ(ask("n2", request).code(), errc::conflict);
  request.if_revision = written;
  EXPECT_EQ(ask("n2", request).as<put_result>().revision, written.next());
}

TEST_P(keys, a_persistent_key_cannot_become_ephemeral) {
  found(1);
  put("n1", "/p", "1");
  auto refused = ask(
    "n1", put_request{"/p", "2", key_type::ephemeral, open_session("n1")});
  EXPECT_EQ(ALTHING_REJECTION(refused, type_mismatch).type,
            key_type::persistent);
  EXPECT_EQ(get("n1", "/p"), "1");
}

TEST_P(keys, only_the_owner_or_force_deletes_an_ephemeral_key) {
  found(1);
  auto owner = open_session("n1");
  put_ephemeral("n1", "/e", owner);
  put_ephemeral("n1", "/f", owner);
  EXPECT_FALSE(
    ALTHING_REJECTION(ask("n1", delete_request{"/e"}), not_owner).caller);
  EXPECT_EQ(ask("n1", delete_request{"/e", open_session("n1")}).code(),
            errc::not_owner);
  EXPECT_EQ(ask("n1", delete_request{"/e", owner}).as<delete_result>().deleted,
            1U);
  EXPECT_FALSE(ask("n1", delete_request{.key = "/f", .force = true}).error);
  put("n1", "/f", "no longer the session's");
  ask("n1", close_session_request{owner}).as<empty_result>();
  EXPECT_TRUE(get("n1", "/f"));
}

TEST_P(keys, malformed_requests_name_the_field_and_change_nothing) {
  found(1);
  auto before = current_revision("n1");
  for (const auto* key : {"", "/", "a", "//", "/a//b", "/a//", "/a/./b", "/..",
                          "/a\n", "/\x7f", "/\xc2\x85", "/\xff", "/\xc0\xaf"})
    EXPECT_EQ(
      ALTHING_REJECTION(ask("n1", put_request{key}), invalid_argument).field,
      "key")
      << key;
  auto field_of = [this](auto request) {
    return ALTHING_REJECTION(ask("n1", request), invalid_argument).field;
  };
  EXPECT_EQ(field_of(put_request{"/a", "", key_type::ephemeral}), "session");
  EXPECT_EQ(field_of(list_request{"/a", 0}), "limit");
  EXPECT_EQ(field_of(open_session_request{499ms}), "ttl_ms");
  EXPECT_EQ(field_of(open_session_request{25h}), "ttl_ms");
  EXPECT_EQ(field_of(open_session_request{-1s}), "ttl_ms");
  EXPECT_EQ(
    field_of(watch_request{.key = "/", .from = before, .initial = true}),
    "from");
  EXPECT_EQ(field_of(transfer_request{"no name"}), "to");
  EXPECT_EQ(current_revision("n1"), before);
}

TEST_P(keys, what_is_past_a_limit_is_too_large_and_the_limit_itself_is_not) {
  found();
  add_client("c");
  auto limit_of = [this](auto request) {
    return ALTHING_REJECTION(ask("c", request), too_large).limit;
  };
  auto key = "/" + std::string(limits::key_bytes - 1, 'k');
  auto value = std::string(limits::value_bytes, 'v');
  EXPECT_EQ(limit_of(put_request{key + "k"}), limits::key_bytes);
  EXPECT_EQ(limit_of(put_request{key, value + "v"}), limits::value_bytes);
  EXPECT_EQ(limit_of(list_request{"/", 10'001}), limits::page_entries);
  put("c", key, value);
  EXPECT_EQ(get("n2", key), value);
}

TEST_P(keys, reserved_keys_cannot_be_written_and_show_only_when_named) {
  found(1);
  for (const auto* key : {"/_althing", "/_althing/members/n1"}) {
    EXPECT_EQ(ask("n1", put_request{key}).code(), errc::forbidden);
    EXPECT_EQ(ask("n1", delete_request{.key = key, .force = true}).code(),
              errc::forbidden);
  }
  put("n1", "/_althings", "mine");
  EXPECT_THAT(ask("n1", children_request{"/"}).as<children_result>().children,
              ElementsAre("_althings"));
  EXPECT_EQ(ask("n1", list_request{"/"}).as<list_result>().entries.size(), 1U);
  EXPECT_THAT(ask("n1", children_request{"/_althing/members"})
                .as<children_result>()
                .children,
              ElementsAre("n1"));
}

TEST_P(keys, past_the_quota_only_reads_deletes_and_smaller_values_work) {
  found(3, {.quota_bytes = 10'000});
  put("n1", "/a", std::string(8'000, 'x'));
  EXPECT_FALSE(
    ALTHING_REJECTION(ask("n2", put_request{"/b", std::string(2'000, 'x')}),
                      no_space)
      .message.empty());
  EXPECT_FALSE(get("n3", "/b"));
  put("n2", "/a", std::string(7'999, 'y'));
  ask("n2", delete_request{"/a"}).as<delete_result>();
  put("n2", "/b", std::string(2'000, 'x'));
}

TEST_P(keys, a_full_queue_answers_overloaded_at_once_but_takes_renewals) {
  found();
  auto held = open_session("n1");
  world.isolate("n1");
  world.run_for(1s);
  answer_ptr last;
  for (auto count = 0; count < 70; ++count)
    last
      = user.begin(registry("n1"),
                   put_request{"/big", std::string(limits::value_bytes, 'x')});
  auto renewal = user.begin(registry("n1"), renew_session_request{held});
  world.run_for(1ms);
  EXPECT_EQ(last->code(), errc::overloaded);
  EXPECT_FALSE(renewal->has_arrived);
}

TEST_P(keys, without_a_majority_only_stale_reads_work) {
  found();
  add_worker("w");
  add_client("c");
  put("c", "/a", "1");
  world.run_for(100ms);
  world.kill("n2");
  world.kill("n3");
  world.run_for(1s);
  for (const auto* node : {"n1", "w", "c"}) {
    auto start = world.now();
    call_options brief{700ms};
    EXPECT_EQ(ask(node, put_request{.key = "/a", .options = brief}).code(),
              errc::no_leader);
    EXPECT_EQ(ask(node, get_request{.key = "/a", .options = brief}).code(),
              errc::no_leader);
    EXPECT_LE(world.now() - start, 1420ms);
    EXPECT_EQ(ask(node, get_request{"/a", true}).as<entry>().value, "1");
  }
  restart("n2");
  EXPECT_EQ(get("c", "/a"), "1");
}

TEST_P(keys, a_deposed_leader_serves_no_outdated_read) {
  found();
  auto old = leader();
  auto others = followers();
  put(old, "/a", "old");
  world.pause(old);
  put(others[0], "/a", "new");
  world.isolate(old);
  auto read = user.begin(registry(old), get_request{"/a"});
  world.resume(old);
  world.run_for(1s);
  EXPECT_FALSE(read->has_arrived);
  world.heal();
  EXPECT_EQ(user.await(read).as<entry>().value, "new");
}

TEST_P(keys, a_read_that_a_known_leader_does_not_answer_is_a_timeout) {
  found();
  auto follower = followers()[0];
  world.pause(leader());
  EXPECT_FALSE(
    ALTHING_REJECTION(
      ask(follower, get_request{.key = "/a", .options = {50ms}}), timeout)
      .message.empty());
}

} // namespace althing::testing
