#include <althing/althing.hpp>
#include <caf/all.hpp>

#include <iostream>

caf::behavior clerk(caf::event_based_actor* self,
                    const althing::instance_context& at) {
  return {[self, at](const std::string& guest) {
    auto answer = self->make_response_promise<std::string>();
    althing::put_request entry{
      .key = "/guests/", .value = guest, .sequence = true, .fence = at.fence};
    self->request(at.registry, caf::infinite, entry)
      .then(
        [answer, at](const althing::put_result& put) mutable {
          answer.deliver(at.member + " has written " + put.key);
        },
        [answer](const caf::error& error) mutable { answer.deliver(error); });
    return answer;
  }};
}

althing::node_options options_for(const std::string& name, int port) {
  althing::node_options options{.name = name, .data_dir = name + "-data"};
  for (const auto* voter : {"a", "b", "c"})
    options.voters[voter] = "127.0.0.1:" + std::to_string(port++);
  options.listen = options.voters.at(name);
  return options;
}

int main(int argc, char** argv) try {
  std::string name = argc > 1 ? argv[1] : "";
  if (name != "a" && name != "b" && name != "c")
    throw std::runtime_error{"usage: guestbook a|b|c [FIRST_PORT]"};
  caf::actor_system_config config;
  althing::configure(config);
  caf::actor_system system{config};
  auto node = althing::node::start(
    system, options_for(name, argc > 2 ? std::stoi(argv[2]) : 7410));
  auto spawn = [](auto& at) { return at.system.spawn(clerk, at); };
  auto handle = node ? node->singleton("clerk", spawn) : node.error();
  if (!handle)
    throw std::runtime_error{althing::describe(handle.error())};

  caf::scoped_actor self{system};
  for (std::string guest; std::getline(std::cin, guest);)
    self->request(*handle, caf::infinite, guest)
      .receive(
        [](const std::string& x) { std::cout << x << '\n'; },
        [](caf::error& x) { std::cout << althing::describe(x) << '\n'; });
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
