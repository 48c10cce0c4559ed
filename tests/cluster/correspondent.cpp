// A worker that exchanges messages with another, which may be built with
// another CAF.
//
//   correspondent NAME HOST:PORT
//
// It registers an echo as NAME. For each line "text|protobuf|number TO" of its
// input, it sends such a message to TO, and prints the answer.

#include "greeting.pb.h"

#include <althing/althing.hpp>
#include <althing/shim/system.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/scoped_actor.hpp>

#include <iostream>

namespace althing::testing {

ALTHING_PROTOBUF_MESSAGE(Greeting)

} // namespace althing::testing

// clang-format off
CAF_BEGIN_TYPE_ID_BLOCK(correspondent, first_custom_type_id)
  CAF_ADD_TYPE_ID(correspondent, (althing::testing::Greeting))
CAF_END_TYPE_ID_BLOCK(correspondent)
// clang-format on

namespace {

using althing::testing::Greeting;

void tell(const std::string& line) {
  std::cout << line + '\n' << std::flush;
}

constexpr auto tell_error
  = [](const caf::error& error) { tell(althing::describe(error)); };

caf::behavior echo(const std::string& name) {
  return {
    [name](const std::string& text) { return text + ' ' + name; },
    [name](Greeting& greeting) {
      greeting.set_text(greeting.text() + ' ' + name);
      return greeting;
    },
    [](int32_t number) { return number + 1; },
  };
}

void correspond(const std::string& name, const std::string& endpoint) {
  caf::actor_system_config config;
  althing::configure(config);
  althing::shim::register_types<caf::id_block::correspondent>(config);
  althing::shim::use_sharing_scheduler(config, 1);
  caf::actor_system system{config};
  auto node = althing::node::start(
    system, {.name = name, .listen = "127.0.0.1:0", .join = {endpoint}});
  if (!node)
    throw std::runtime_error{althing::describe(node.error())};
  caf::scoped_actor self{system};
  self
    ->request(node->names(), caf::infinite,
              althing::register_request{name, system.spawn(echo, name), false,
                                        std::chrono::seconds{30}})
    .receive([](const althing::registration&) { tell("ready"); }, tell_error);
  Greeting greeting;
  greeting.set_text("hello");
  for (std::string kind, to; std::cin >> kind >> to;) {
    auto other = node->locator().named(to, {.waits = true});
    if (kind == "text")
      self->request(other, caf::infinite, std::string{"hello"})
        .receive([](const std::string& x) { tell(x); }, tell_error);
    else if (kind == "protobuf")
      self->request(other, caf::infinite, greeting)
        .receive([](const Greeting& x) { tell(x.text()); }, tell_error);
    else
      self->request(other, caf::infinite, int32_t{1})
        .receive([](int32_t x) { tell(std::to_string(x)); }, tell_error);
  }
}

} // namespace

int main(int argc, char** argv) try {
  std::vector<std::string> words{argv + 1, argv + argc};
  correspond(words.at(0), words.at(1));
} catch (const std::exception& failure) {
  std::cerr << "correspondent: " << failure.what() << '\n';
  return 2;
}
