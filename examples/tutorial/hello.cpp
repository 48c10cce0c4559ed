#include <althing/althing.hpp>

#include <iostream>

int main() try {
  caf::actor_system_config config;
  althing::configure(config);
  caf::actor_system system{config};
  auto node = althing::node::start(
    system, {.name = "solo", .listen = "127.0.0.1:0", .data_dir = "solo-data"});
  if (!node)
    throw std::runtime_error{althing::describe(node.error())};

  auto client = node->client();
  auto put = client.put("/greeting", "hello");
  auto got = put ? client.get("/greeting") : put.error();
  if (!got)
    throw std::runtime_error{althing::describe(got.error())};
  std::cout << got->key << " is " << got->value << '\n';
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
