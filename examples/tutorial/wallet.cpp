#include "wallet.pb.h"

#include <althing/run.hpp>

using wallet = althing::entity<shop::Wallet>;

shop::Wallet add(wallet& self, const shop::Add& x) {
  self.state().set_coins(self.state().coins() + x.coins());
  return self.state();
}

caf::expected<shop::Wallet> spend(wallet& self, const shop::Spend& x) {
  if (x.coins() > self.state().coins())
    return althing::refuse("too_few_coins", "the wallet has less than that");
  self.state().set_coins(self.state().coins() - x.coins());
  return self.state();
}

shop::Wallet get(const wallet& self, const shop::Get&) {
  return self.state();
}

int main(int argc, char** argv) {
  return althing::run(argc, argv, [](const althing::node& node) {
    node.entities<shop::Wallet>("wallet", add, spend, get);
  });
}
