// Counts its own starts, in a cluster whose journal is in etcd.

#include <althing/althing.hpp>

#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 2)
    throw std::runtime_error{"usage: example_on_etcd HOST:PORT"};
  caf::actor_system_config config;
  althing::configure(config);
  caf::actor_system system{config};
  auto node = althing::node::start(
    system, {.name = "n1",
             .listen = "127.0.0.1:0",
             .journal = althing::journal_kind::etcd,
             .etcd = {.endpoints = {argv[1]}, .prefix = "/example"}});
  if (!node)
    throw std::runtime_error{althing::describe(node.error())};

  auto client = node->client();
  auto put
    = client.call(althing::put_request{.key = "/starts/",
                                       .sequence = true,
                                       .options = {std::chrono::seconds{30}}});
  auto starts
    = put ? client.call(althing::children_request{"/starts"}) : put.error();
  if (!starts)
    throw std::runtime_error{althing::describe(starts.error())};
  std::cout << "start number " << starts->children.size() << '\n';
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
