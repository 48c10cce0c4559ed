// Calls the accounts of the bank example, from a thread and from an actor.

#include "bank/account.hpp"
#include "demo_cluster.hpp"

#include <caf/event_based_actor.hpp>

ALTHING_PROTOBUF_MESSAGES(bank_types, first_custom_type_id, bank::Transfer,
                          bank::Balance)

namespace {

using namespace std::chrono_literals;

void overdraw(caf::event_based_actor* self, const caf::actor& ada,
              const std::function<void(std::string)>& tell) {
  bank::Transfer transfer;
  transfer.set_to("bob");
  transfer.set_amount(500);
  self->request(ada, 10s, transfer)
    .then([tell](const bank::Balance&) { tell("paid"); },
          [tell](const caf::error& error) {
            if (!althing::match(error, [&](althing::refused_atom,
                                           const althing::refused_details& x) {
                  tell(x.code);
                }))
              tell(althing::describe(error));
          });
}

bool run(caf::actor_system& system, const std::string& endpoint) {
  auto host = must(althing::node::start(
    system, {.name = "bank", .listen = "127.0.0.1:0", .join = {endpoint}}));
  bank::offer_accounts(host);
  bank::Deposit deposit;
  deposit.set_amount(100);
  must(host.client().ask<bank::Balance>("account", "ada", deposit));

  auto client = must(althing::client::connect(system, {{endpoint}}));
  auto balance = client.ask<bank::Balance>("account", "ada", deposit,
                                           {.idempotency_key = "salary-may"});
  std::cout << must(balance).balance() << '\n';

  std::promise<std::string> outcome;
  system.spawn(overdraw, client.locator().entity("account", "ada"),
               [&outcome](const std::string& x) { outcome.set_value(x); });
  auto code = outcome.get_future().get();
  std::cout << code << '\n';
  return balance->balance() == 200 && code == "insufficient_funds";
}

} // namespace

int main() {
  return with_demo_cluster(run);
}
