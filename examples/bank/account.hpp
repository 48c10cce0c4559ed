#pragma once

#include "bank.pb.h"

#include <althing/node.hpp>

namespace bank {

using account = althing::entity<Account>;
using result = caf::expected<Balance>;

inline Balance balance_of(const account& self, const GetBalance& = {}) {
  Balance reply;
  reply.set_balance(self.state().balance());
  return reply;
}

inline result deposit(account& self, const Deposit& x) {
  if (x.amount() <= 0 || x.amount() > 1'000'000'000)
    return althing::refuse("bad_amount", "it is not above 0, or too large");
  self.state().set_balance(self.state().balance() + x.amount());
  return balance_of(self);
}

// A refusal undoes the whole turn, with its messages and timers.
inline result withdraw(account& self, int64_t amount) {
  if (amount <= 0)
    return althing::refuse("bad_amount", "it is not above 0");
  if (amount > self.state().balance())
    return althing::refuse("insufficient_funds", "the balance is too low");
  self.state().set_balance(self.state().balance() - amount);
  return balance_of(self);
}

inline result transfer(account& self, const Transfer& x) {
  Deposit credit;
  credit.set_amount(x.amount());
  self.send("account", x.to(), credit);
  return withdraw(self, x.amount());
}

inline void refund(account& self, const althing::refused_message<Deposit>& x) {
  self.state().set_balance(self.state().balance() + x.message.amount());
}

inline result hold(account& self, const Hold& x) {
  if (!self.state().mutable_holds()->insert({x.name(), x.amount()}).second)
    return althing::refuse("hold_exists", "that name is in use");
  Release expiry;
  expiry.set_name(x.name());
  self.set_timer(x.name(), std::chrono::seconds{x.seconds()}, expiry);
  return withdraw(self, x.amount());
}

inline Balance release(account& self, const Release& x) {
  auto& holds = *self.state().mutable_holds();
  self.state().set_balance(self.state().balance() + holds[x.name()]);
  holds.erase(x.name());
  self.cancel_timer(x.name());
  return balance_of(self);
}

inline void offer_accounts(const althing::node& node) {
  node.entities<Account>("account", deposit, transfer, refund, hold, release,
                         balance_of);
}

} // namespace bank
