// Runs a job of four instances, and sends each user's pictures to one of them.
// Then it finds another actor by its name.

#include "demo_cluster.hpp"

#include <caf/event_based_actor.hpp>

namespace {

caf::behavior resizer(const althing::instance_context& context) {
  auto resized = context.metrics.counter("images", {{"format", "png"}});
  return {[resized, index = context.index](const std::string& user) {
    resized.add();
    return user + " is served by instance " + std::to_string(index);
  }};
}

std::string user_in(const caf::message& request) {
  // It gets every message that is sent to the handle, of whatever type.
  return request.match_elements<std::string>() ? request.get_as<std::string>(0)
                                               : "";
}

bool run(caf::actor_system& system, const std::string& endpoint) {
  althing::node_options options{
    .name = "worker", .listen = "127.0.0.1:0", .join = {endpoint}};
  options.job_types["resizer"] = [](const althing::instance_context& context) {
    return context.system.spawn(resizer, context);
  };
  auto node = must(althing::node::start(system, options));
  must(node.client().call(althing::put_job_request{
    {.path = "acme/web/resizer", .type = "resizer", .instances = 4}}));

  auto by_user = node.locator().job("acme/web/resizer", {.key = user_in});
  auto first = must(ask_for<std::string>(system, by_user, std::string{"ada"}));
  std::cout << first << '\n';

  auto actor = system.spawn(
    [](const std::string& where) -> caf::behavior {
      return {[where](const std::string& page) { return page + where; }};
    },
    std::string{" is printed upstairs"});
  must(ask(system, node.names(), althing::register_request{"printer", actor}));
  auto printer = node.locator().named("printer");
  std::cout << must(ask_for<std::string>(system, printer, std::string{"A4"}))
            << '\n';

  return first
         == must(ask_for<std::string>(system, by_user, std::string{"ada"}));
}

} // namespace

int main() {
  return with_demo_cluster(run);
}
