// Tells ThreadSanitizer how CAF orders things. The packaged library is not
// instrumented, so its lock-free mailboxes and reference counts would go unseen
// and every message would look like a race.
//
// These definitions take the place of the library's own, which it calls through
// the dynamic linker. They declare only what CAF guarantees:
//
// - Sending a message comes before handling that message.
// - Spawning an actor comes before its first turn, and each turn before the
// next.
// - Every release of a reference comes before the object's destruction.
//
// Two actors that merely share the scheduler stay unordered.

#include <caf/actor_control_block.hpp>
#include <caf/blocking_actor.hpp>
#include <caf/detail/sync_request_bouncer.hpp>
#include <caf/scheduled_actor.hpp>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include <dlfcn.h>

void order_from(const void* address) asm("__tsan_release");
void order_after(const void* address) asm("__tsan_acquire");

namespace {

[[noreturn]] void fail(const char* what) {
  std::fprintf(stderr, "caf_ordering: %s\n", what);
  std::abort();
}

/// The library's own definition, which takes `this` as its first argument.
template <class Signature>
Signature* original(const char* symbol) {
  auto* found = ::dlsym(RTLD_NEXT, symbol);
  if (found == nullptr)
    fail(::dlerror());
  return reinterpret_cast<Signature*>(found);
}

/// Tells whether that was the last reference.
bool count_down(std::atomic<size_t>& references) {
  order_from(&references);
  if (--references != 0)
    return false;
  order_after(&references);
  return true;
}

/// CAF lets an actor's next turn begin just before the last has returned, and
/// so before its end is declared. This holds the next one back until then. A
/// mutex would do too, but the sanitizer would see it and order all actors.
class turn {
public:
  explicit turn(const caf::scheduled_actor* actor) : actor_(actor) {
    for (auto& slot : running)
      while (slot == actor)
        std::this_thread::yield();
    for (auto& slot : running) {
      if (const void* none = nullptr;
          slot.compare_exchange_strong(none, actor)) {
        slot_ = &slot;
        order_after(actor);
        return;
      }
    }
    fail("too many actors run at once");
  }

  turn(const turn&) = delete;
  turn& operator=(const turn&) = delete;

  ~turn() {
    order_from(actor_);
    *slot_ = nullptr;
  }

private:
  static inline std::array<std::atomic<const void*>, 256> running{};

  const void* actor_;
  std::atomic<const void*>* slot_ = nullptr;
};

} // namespace

namespace caf {

// -- messages -----------------------------------------------------------------

void scheduled_actor::enqueue(mailbox_element_ptr ptr, execution_unit* eu) {
  static auto* next = original<void(void*, mailbox_element_ptr, void*)>(
    "_ZN3caf15scheduled_actor7enqueueESt10unique_ptrINS_15mailbox_elementE"
    "NS_6detail8disposerEEPNS_14execution_unitE");
  order_from(ptr.get());
  next(this, std::move(ptr), eu);
}

void blocking_actor::enqueue(mailbox_element_ptr ptr, execution_unit* eu) {
  static auto* next = original<void(void*, mailbox_element_ptr, void*)>(
    "_ZN3caf14blocking_actor7enqueueESt10unique_ptrINS_15mailbox_elementE"
    "NS_6detail8disposerEEPNS_14execution_unitE");
  order_from(ptr.get());
  next(this, std::move(ptr), eu);
}

intrusive::task_result
scheduled_actor::mailbox_visitor::operator()(mailbox_element& x) {
  static auto* next = original<intrusive::task_result(void*, void*)>(
    "_ZN3caf15scheduled_actor15mailbox_visitorclERNS_15mailbox_elementE");
  order_after(&x);
  return next(this, &x);
}

intrusive::task_result
blocking_actor::mailbox_visitor::operator()(mailbox_element& x) {
  static auto* next = original<intrusive::task_result(void*, void*)>(
    "_ZN3caf14blocking_actor15mailbox_visitorclERNS_15mailbox_elementE");
  order_after(&x);
  return next(this, &x);
}

/// Gets the messages that an actor leaves unread when it ends.
void detail::sync_request_bouncer::operator()(const mailbox_element& e) const {
  static auto* next = original<void(const void*, const void*)>(
    "_ZNK3caf6detail20sync_request_bouncerclERKNS_15mailbox_elementE");
  order_after(&e);
  next(this, &e);
}

// -- turns --------------------------------------------------------------------

void scheduled_actor::launch(execution_unit* eu, bool lazy, bool hide) {
  static auto* next = original<void(void*, void*, bool, bool)>(
    "_ZN3caf15scheduled_actor6launchEPNS_14execution_unitEbb");
  order_from(this);
  next(this, eu, lazy, hide);
}

resumable::resume_result scheduled_actor::resume(execution_unit* context,
                                                 size_t max_messages) {
  static auto* next = original<resume_result(void*, void*, size_t)>(
    "_ZN3caf15scheduled_actor6resumeEPNS_14execution_unitEm");
  turn own{this};
  return next(this, context, max_messages);
}

// -- references ---------------------------------------------------------------

void ref_counted::deref() const noexcept {
  if (count_down(rc_))
    request_deletion(true);
}

void intrusive_ptr_release_weak(actor_control_block* x) {
  if (count_down(x->weak_refs))
    x->block_dtor(x);
}

void intrusive_ptr_release(actor_control_block* x) {
  if (!count_down(x->strong_refs))
    return;
  x->data_dtor(x->get());
  intrusive_ptr_release_weak(x);
}

} // namespace caf
