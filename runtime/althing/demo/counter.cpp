// It uses only the public API.

#include "althing/demo/counter.hpp"

#include "althing/demo/counter.pb.h"
#include "althing/node.hpp"

namespace althing::demo {

namespace {

using self_type = entity<Counter>;

Value value_of(const self_type& self) {
  Value reply;
  reply.set_value(self.state().value());
  return reply;
}

Add addition_of(int64_t amount) {
  Add message;
  message.set_amount(amount);
  return message;
}

caf::expected<Value> add(self_type& self, const Add& x) {
  int64_t sum = 0;
  if (__builtin_add_overflow(self.state().value(), x.amount(), &sum))
    return refuse("overflow", "the value would not fit into 64 bits");
  self.state().set_value(sum);
  if (x.has_padding())
    self.state().set_padding(x.padding());
  return value_of(self);
}

caf::expected<Value> move(self_type& self, const Move& x) {
  if (x.amount() < 0)
    return refuse("negative", "the amount must be 0 or more");
  if (self.state().value() < x.amount())
    return refuse("insufficient", "the counter has only "
                                    + std::to_string(self.state().value()));
  self.state().set_value(self.state().value() - x.amount());
  self.send("counter", x.to(), addition_of(x.amount()));
  return value_of(self);
}

caf::expected<Value> take_back(self_type& self, const refused_message<Add>& x) {
  return add(self, x.message);
}

caf::expected<Value> add_later(self_type& self, const AddLater& x) {
  constexpr std::chrono::milliseconds longest = std::chrono::years{100};
  if (x.delay_ms() > static_cast<uint64_t>(longest.count()))
    return refuse("too_late", "the delay must be at most 100 years");
  self.set_timer(std::to_string(self.random()),
                 std::chrono::milliseconds{x.delay_ms()},
                 addition_of(x.amount()));
  return value_of(self);
}

} // namespace

void offer_counters(const node& host) {
  host.entities<Counter>(
    "counter", add, move, take_back, add_later,
    [](const self_type& self, const Get&) { return value_of(self); });
}

} // namespace althing::demo
