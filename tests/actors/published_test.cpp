// A client's handle, published with CAF and used from another actor system.

#include "actors/real_system.hpp"

#include <caf/io/middleman.hpp>

namespace althing {

namespace {

class published : public real_system {
protected:
  registry_actor publish_from(const node& host) {
    auto port
      = system.middleman().publish(host.client_handle(), 0, "127.0.0.1");
    auto remote
      = plain.middleman().remote_actor<registry_actor>("127.0.0.1", *port);
    if (!remote)
      throw std::runtime_error{describe(remote.error())};
    return *remote;
  }

  template <class Request>
  auto call(const registry_actor& remote, Request request) {
    return ask<typename Request::result>(self, remote, std::move(request));
  }

  caf::expected<node> voter = node::start(system, options_for("voter"));
  caf::actor_system_config plain_config;
  caf::actor_system plain{configured(plain_config)};
  caf::scoped_actor self{plain};
};

TEST_F(published, gives_results_typed_errors_and_updates_from_any_node) {
  auto options = options_for("worker");
  options.join = {voter->address().address};
  auto worker = node::start(system, options);
  for (const auto* host : {&*voter, &*worker}) {
    auto remote = publish_from(*host);
    auto key = '/' + host->address().name;
    auto owner = call(remote, open_session_request{60s, {30s}});
    ASSERT_TRUE(owner) << describe(owner.error());
    ASSERT_TRUE(call(remote, watch_request{key}));
    auto put = call(remote, put_request{key, "1", key_type::ephemeral, *owner});
    ASSERT_TRUE(put);
    EXPECT_EQ(call(remote, get_request{key})->revision, put->revision);
    auto refused = call(remote, delete_request{key});
    EXPECT_EQ(details_of<not_owner_details>(refused.error()).value().owner,
              owner->id);
    std::string seen;
    self->receive(
      [&seen](const watch_update& x) { seen = x.events.at(0).entry.key; },
      caf::after(30s) >> [] {});
    EXPECT_EQ(seen, key);
  }
}

TEST_F(published, has_the_rights_of_a_client_and_no_more) {
  auto remote = publish_from(*voter);
  for (const auto& refused :
       {call(remote, delete_request{.key = "/a", .force = true}).error(),
        call(remote, release_request{.lock = "a", .force = true}).error(),
        call(remote, put_request{"/_althing/a"}).error(),
        call(remote, drain_request{"voter"}).error(),
        call(remote, transfer_request{}).error(),
        call(remote, remove_voter_request{"voter"}).error()})
    EXPECT_EQ(code_of(refused), errc::forbidden) << describe(refused);
  EXPECT_TRUE(voter->client().call(delete_request{.key = "/a", .force = true}));
}

TEST_F(published, can_be_killed_without_harm_to_the_node) {
  auto first = voter->client_handle();
  EXPECT_EQ(voter->client_handle(), first);
  auto remote = publish_from(*voter);
  ASSERT_TRUE(call(remote, put_request{.key = "/a", .options = {30s}}));
  self->send_exit(remote, caf::exit_reason::kill);
  for (auto limit = std::chrono::steady_clock::now() + 30s;
       voter->client_handle() == first
       && std::chrono::steady_clock::now() < limit;)
    ask<entry>(first, get_request{"/a"});
  EXPECT_NE(voter->client_handle(), first);
  EXPECT_TRUE(call(publish_from(*voter), get_request{"/a"}));
}

TEST_F(published, ends_with_its_node) {
  auto handle = voter->client_handle();
  voter->stop();
  EXPECT_FALSE(ask<entry>(handle, get_request{"/a"}));
  EXPECT_FALSE(ask<entry>(voter->client_handle(), get_request{"/a"}));
}

} // namespace

} // namespace althing
