#include "althing/detail/conversions.hpp"
#include "althing/registry/relay.hpp"
#include "althing/system/system_environment.hpp"

#include <gtest/gtest.h>

namespace althing::detail {

namespace {

TEST(relay, an_answer_without_its_result_reaches_the_caller_as_an_error) {
  node_context node;
  node.env = std::make_shared<system_environment>();
  std::map<uint64_t, pb::Frame> last_to;
  auto link_to = [&last_to](uint64_t id) {
    return std::make_shared<link>(
      link{link_id{id}, {}, pb::CLIENT, [&last_to, id](pb::Frame frame) {
             last_to[id] = std::move(frame);
           }});
  };
  auto asker = link_to(1);
  auto voter = link_to(2);
  relay client{node};
  client.open(asker);
  client.set_uplink(voter);
  pb::Frame view;
  view.mutable_view()->mutable_leader()->set_name("n1");
  client.receive_from_uplink(*voter, view);
  for (const auto& request :
       {to_pb(get_request{"/a"}), to_pb(get_lock_request{"a"}),
        to_pb(get_job_request{"a"}), to_pb(get_name_request{"a"}),
        to_pb(pick_actor_request{"a"})}) {
    pb::Requests requests;
    *requests.add_requests() = request;
    client.receive(asker, requests);
    client.run();
    pb::Frame empty;
    empty.mutable_replies()->add_replies()->set_id(
      last_to.at(2).requests().requests().at(0).id());
    client.receive_from_uplink(*voter, empty);
    client.run();
    EXPECT_EQ(last_to.at(1).replies().replies().at(0).error().message(),
              "the answer that came does not fit the request");
    last_to.clear();
  }
}

} // namespace

} // namespace althing::detail
