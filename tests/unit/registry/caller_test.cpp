#include "althing/detail/rejections.hpp"
#include "althing/requests/caller.hpp"
#include "althing/system/system_environment.hpp"

#include <gtest/gtest.h>

namespace althing::detail {

namespace {

TEST(caller, a_timer_wakes_its_host_whenever_it_is_the_next_one_due) {
  system_environment env;
  auto wakes = 0;
  caller registry{env, [](const pb::Frame&) {}, [&wakes] { ++wakes; }};
  registry.after(2h, [] {});
  EXPECT_EQ(wakes, 1);
  registry.after(3h, [] {});
  EXPECT_EQ(wakes, 1);
  auto earliest = registry.after(1h, [] {});
  EXPECT_EQ(wakes, 2);
  EXPECT_EQ(registry.run(), earliest.first);
}

TEST(caller, only_what_may_have_changed_something_is_left_in_doubt) {
  system_environment env;
  caller registry{env, [](const pb::Frame&) {}, [] {}};
  std::map<std::string, errc> seen;
  auto note = [&seen](std::string what) {
    return [&seen, what = std::move(what)](auto& answer) {
      if (answer.has_error())
        seen[what] = code_of(answer.error());
    };
  };
  auto request = [](auto choose) {
    pb::Request made;
    (made.*choose)();
    return made;
  };
  registry.call(request(&pb::Request::mutable_put), note("write"));
  registry.call(request(&pb::Request::mutable_change_voters), note("voters"));
  registry.call(request(&pb::Request::mutable_send), note("message"));
  registry.call(request(&pb::Request::mutable_list), note("read"));
  auto watch = request(&pb::Request::mutable_watch);
  registry.watch(watch, note("new watch"), note("its batch"));
  pb::Reply started;
  started.set_id(registry.watch(watch, note("start"), note("watch")));
  registry.receive(started);

  registry.fail_all();
  EXPECT_EQ(seen, (decltype(seen){{"write", errc::outcome_unknown},
                                  {"voters", errc::outcome_unknown},
                                  {"message", errc::timeout},
                                  {"read", errc::no_leader},
                                  {"new watch", errc::no_leader},
                                  {"watch", errc::no_leader}}));
}

} // namespace

} // namespace althing::detail
