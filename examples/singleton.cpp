// However often you start this program, one greeter runs, and every process can
// reach it. Beside `althing dev`, start it as `a` and as `b`, and type names:
//
//   example_singleton NAME 127.0.0.1:7400
//
// After Ctrl-D the other takes over at once, and after `kill -9` when the dead
// member expires.

#include <althing/althing.hpp>
#include <caf/all.hpp>

#include <iostream>

caf::behavior greeter(const std::string& host) {
  return {[host](const std::string& name) { return host + " greets " + name; }};
}

int main(int argc, char** argv) try {
  if (argc != 3)
    throw std::runtime_error{"usage: example_singleton NAME HOST:PORT"};
  caf::actor_system_config config;
  althing::configure(config);
  caf::actor_system system{config};
  auto node = althing::node::start(
    system, {.name = argv[1], .listen = "127.0.0.1:0", .join = {argv[2]}});
  auto spawn = [](auto& at) { return at.system.spawn(greeter, at.member); };
  auto handle = node ? node->singleton("greeter", spawn) : node.error();
  if (!handle)
    throw std::runtime_error{althing::describe(handle.error())};

  caf::scoped_actor self{system};
  for (std::string line; std::getline(std::cin, line);)
    self->request(*handle, caf::infinite, line)
      .receive(
        [](const std::string& x) { std::cout << x << '\n'; },
        [](caf::error& x) { std::cout << althing::describe(x) << '\n'; });
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
