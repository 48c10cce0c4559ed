#include "althing/detail/names.hpp"
#include "althing/registry/modules/member_rules.hpp"

#include <gtest/gtest.h>

namespace althing::detail {

namespace {

TEST(joining, a_renewal_that_comes_after_a_removal_does_not_list_the_voter) {
  registry_state state;
  pb::VoterList voters;
  voters.add_voters()->set_name("n1");
  voters.add_voters()->set_name("n2");
  set_voters(state, voters);
  pb::Join request;
  request.mutable_member()->set_name("n2");
  request.mutable_member()->set_role(pb::VOTER);
  request.mutable_session()->set_ttl_ms(5'000);
  pb::Reply reply;
  ASSERT_FALSE(join(state, request, {}, reply));
  ASSERT_TRUE(state.keys.find(member_key("n2")));
  voters.mutable_voters()->RemoveLast();
  set_voters(state, voters);
  EXPECT_FALSE(join(state, request, session_id{reply.session().id()}, reply));
  EXPECT_FALSE(state.keys.find(member_key("n2")));
  // A new run of that name is a learner, and is listed before it has a vote.
  EXPECT_FALSE(join(state, request, {}, reply));
  EXPECT_TRUE(state.keys.find(member_key("n2")));
}

} // namespace

} // namespace althing::detail
