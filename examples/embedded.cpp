// Starts a voter and a worker inside one actor system. An actor claims a key
// through the worker, and a rival is told who owns it.

#include <althing/althing.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/scoped_actor.hpp>

#include <filesystem>
#include <iostream>

using namespace std::chrono_literals;

namespace {

void claim(caf::event_based_actor* self,
           const althing::registry_actor& registry, const std::string& name) {
  auto fail = [self](const caf::error& error) { self->quit(error); };
  self->request(registry, 10s, althing::open_session_request{})
    .then(
      [=](const althing::session& session) {
        self
          ->request(registry, 10s,
                    althing::put_request{.key = "/printer",
                                         .value = name,
                                         .type = althing::key_type::ephemeral,
                                         .session = session})
          .then(
            [name](const althing::put_result& put) {
              std::cout << name << " owns " << put.key << '\n';
            },
            fail);
      },
      fail);
}

/// Runs `claim` as an actor, and returns how it ended.
caf::error run_claim(caf::actor_system& system, const althing::node& node,
                     const std::string& name) {
  caf::scoped_actor self{system};
  self->spawn<caf::monitored>(claim, node.registry(), name);
  caf::error outcome;
  self->receive([&](const caf::down_msg& down) { outcome = down.reason; });
  return outcome;
}

bool run(const std::string& data_dir) {
  caf::actor_system_config config;
  althing::configure(config);
  caf::actor_system system{config};

  auto voter = althing::node::start(
    system, {.name = "voter", .listen = "127.0.0.1:0", .data_dir = data_dir});
  if (!voter) {
    std::cerr << althing::describe(voter.error()) << '\n';
    return false;
  }
  auto worker
    = althing::node::start(system, {.name = "worker",
                                    .listen = "127.0.0.1:0",
                                    .join = {voter->address().address}});
  if (!worker || run_claim(system, *worker, "alice"))
    return false;

  return althing::match(
    run_claim(system, *voter, "bob"),
    [](althing::not_owner_atom, const althing::not_owner_details& details) {
      std::cout << "bob is refused: session " << details.owner.value << " owns "
                << details.key << '\n';
    });
}

} // namespace

int main() {
  auto data_dir = std::filesystem::temp_directory_path()
                  / ("althing-example-" + std::to_string(::getpid()));
  auto has_worked = run(data_dir);
  std::filesystem::remove_all(data_dir);
  return has_worked ? 0 : 1;
}
