#include "althing/http/draft.hpp"

#include <limits>

namespace althing::detail::http {

void acquire_lock(draft& from) {
  auto& acquire = *from.request().mutable_acquire();
  acquire.set_lock(from.rest);
  auto mode = from.given.text("mode").value_or("exclusive");
  if (mode == "shared" || mode == "preempt")
    acquire.set_mode(mode == "shared" ? pb::Acquire::SHARED
                                      : pb::Acquire::PREEMPT);
  else if (mode != "exclusive")
    refuse("mode", "must be exclusive, shared or preempt");
  auto wait_ms = from.given.number("wait_ms");
  if (from.given.flag("wait_forever").value_or(false)) {
    if (wait_ms)
      refuse("wait_ms", "cannot be combined with wait_forever");
    wait_ms = std::numeric_limits<uint64_t>::max();
  }
  acquire.set_wait_ms(wait_ms.value_or(0));
  acquire.set_holder(from.given.text("holder").value_or(""));
  acquire.set_value(from.given.value().value_or(""));
}

void release_lock(draft& from) {
  auto& release = *from.request().mutable_release();
  release.set_lock(from.rest);
  release.set_holder(from.given.text("holder").value_or(""));
  release.set_force(from.given.flag("force").value_or(false));
}

void get_lock(draft& from) {
  from.request().mutable_lock()->set_key(from.rest);
  from.result.is_stream = from.given.flag("watch").value_or(false);
  if (!from.result.is_stream)
    from.allow_stale();
}

} // namespace althing::detail::http
