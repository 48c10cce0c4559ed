// Runs one plain actor for each chat room, on a member that offers rooms.

#include "demo_cluster.hpp"

#include <caf/event_based_actor.hpp>

namespace {

caf::behavior room(const althing::sharded_context& at) {
  return {[id = at.id, lines = std::make_shared<int>(0)](const std::string&) {
    return id + " has heard " + std::to_string(++*lines);
  }};
}

althing::handles_by_id offer_rooms(const althing::node& node) {
  return node.sharded("room",
                      [](const auto& at) { return at.system.spawn(room, at); },
                      {.idle_time = std::chrono::minutes{10}});
}

bool run(caf::actor_system& system, const std::string& endpoint) {
  auto node = must(althing::node::start(
    system, {.name = "chat", .listen = "127.0.0.1:0", .join = {endpoint}}));
  auto rooms = offer_rooms(node);
  auto say = [&system](const caf::actor& to) {
    auto heard = must(ask_for<std::string>(system, to, std::string{"Hello"}));
    std::cout << heard << '\n';
    return heard;
  };
  say(rooms["lobby"]);
  say(rooms["kitchen"]);

  // Whoever sends, one id leads to one actor.
  auto client = must(althing::client::connect(system, {{endpoint}}));
  return say(client.locator().sharded("room", "lobby")) == "lobby has heard 2";
}

} // namespace

int main() {
  return with_demo_cluster(run);
}
