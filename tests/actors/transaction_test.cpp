#include "althing/detail/names.hpp"

#include "actors/fixture.hpp"

namespace althing::testing {

ALTHING_CLUSTER_SUITE(transactions);

using op = txn_operation;
using when = txn_condition;

TEST_P(transactions, a_branch_runs_whole_at_one_revision) {
  found();
  auto first = put("n1", "/a", "1");
  ask("n3", watch_request{"/"}).as<watch_started>();
  txn_request request{
    {when::at_revision("/a", first), when::has_value("/a", "1"),
     when::absent("/b")},
    {op::put("/b", "2"), op::erase("/a"), op::get("/a"), op::get("/b")},
    {op::get("/b")}};
  auto done = ask("n2", request).as<txn_result>();
  EXPECT_TRUE(done.succeeded);
  EXPECT_EQ(done.revision, first.next());
  EXPECT_EQ(done.results.at(1).deleted, 1U);
  EXPECT_FALSE(done.results.at(2).entry);
  EXPECT_EQ(done.results.at(3).entry.value().value, "2");
  auto again = ask("n2", request).as<txn_result>();
  EXPECT_FALSE(again.succeeded);
  EXPECT_EQ(again.revision, done.revision);
  EXPECT_EQ(again.results.size(), 1U);
  world.run_for(100ms);
  EXPECT_THAT(user.events(), ElementsAre("add /b=2", "remove /a=1"));
}

TEST_P(transactions, one_refused_operation_refuses_them_all) {
  found(1);
  auto before = put_ephemeral("n1", "/dir/e", open_session("n1"));
  auto outcome = [this](op second) {
    return ask("n1", txn_request{{}, {op::put("/a", "1"), std::move(second)}})
      .code();
  };
  EXPECT_EQ(outcome(op::put("/dir/e", "x")), errc::type_mismatch);
  EXPECT_EQ(outcome(op::erase("/dir/e")), errc::not_owner);
  EXPECT_EQ(outcome(op::erase("/dir", true)), errc::not_owner);
  EXPECT_EQ(outcome(op::put("/_althing/x", "")), errc::forbidden);
  EXPECT_EQ(outcome(op::put("/a/", "twice")), errc::invalid_argument);
  EXPECT_EQ(outcome(op::erase("/", true)), errc::invalid_argument);
  EXPECT_EQ(outcome(op::put("/b", "", key_type::ephemeral)),
            errc::invalid_argument);
  EXPECT_EQ(ask("n1", txn_request{{when{"/a"}}}).code(),
            errc::invalid_argument);
  EXPECT_EQ(current_revision("n1"), before);
}

TEST_P(transactions, its_size_and_the_size_of_its_results_are_bounded) {
  found(1);
  std::string value(limits::value_bytes, 'x');
  put("n1", "/big", value);
  auto limit_of = [this](std::vector<op> then) {
    return ALTHING_REJECTION(ask("n1", txn_request{{}, std::move(then)}),
                             too_large)
      .limit;
  };
  EXPECT_EQ(limit_of(std::vector(129, op::get("/a"))), limits::txn_operations);
  EXPECT_EQ(limit_of({op::put("/a", value), op::put("/b", value)}),
            limits::request_bytes);
  EXPECT_EQ(limit_of(std::vector(5, op::get("/big"))), limits::page_bytes);
  EXPECT_FALSE(
    ask("n1", txn_request{{}, std::vector(128, op::get("/a"))}).error);
}

TEST_P(transactions, a_recursive_delete_takes_a_tree_and_spares_reserved_keys) {
  found(1);
  for (const auto* key : {"/a", "/a/b", "/a/b/c", "/ab"})
    put("n1", key, "v");
  auto last = put_ephemeral("n1", "/a/e", open_session("n1"));
  delete_request request{.key = "/a", .recursive = true};
  EXPECT_EQ(ask("n1", request).code(), errc::not_owner);
  request.force = true;
  auto removed = ask("n1", request).as<delete_result>();
  EXPECT_EQ(removed.deleted, 4U);
  EXPECT_EQ(removed.revision, last.next());
  request.key = "/";
  EXPECT_EQ(ask("n1", request).as<delete_result>().deleted, 1U);
  EXPECT_TRUE(get("n1", "/_althing/members/n1"));
}

TEST_P(transactions, sequence_suffixes_rise_and_never_overwrite) {
  found();
  put_request next{.key = "/q/", .sequence = true};
  std::vector<std::string> keys{ask("n1", next).as<put_result>().key};
  auto taken = detail::with_suffix("/q/", std::stoull(keys[0].substr(3)) + 2);
  put("n1", taken, "mine");
  op numbered{.kind = txn_kind::put, .key = "/q/", .sequence = true};
  auto both = ask("n2", txn_request{{}, {numbered, numbered}}).as<txn_result>();
  for (const auto& each : both.results)
    keys.push_back(each.key);
  keys.push_back(ask("n3", next).as<put_result>().key);
  EXPECT_EQ(std::adjacent_find(keys.begin(), keys.end(), std::greater_equal{}),
            keys.end());
  EXPECT_EQ(get("n1", taken), "mine");
}

} // namespace althing::testing
