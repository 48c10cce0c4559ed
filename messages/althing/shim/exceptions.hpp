#pragma once

// The text of what an application's actor throws, on CAF 0.17.6 and 1.x.

#include "althing/shim/actors.hpp"

#if CAF_MAJOR_VERSION == 0

#  include <caf/system_messages.hpp>

namespace althing::shim {

/// This CAF prints an exception's text, and leaves it out of the exit reason.
/// Only the actor's own thread may change its handler, so this does it as a
/// message. It poses as a timeout that has lapsed, which CAF drops unseen.
class exception_hook : public caf::mailbox_element {
public:
  explicit exception_hook(caf::scheduled_actor& target)
    : mailbox_element(nullptr, caf::make_message_id(), {}), target_(target) {
  }

  exception_hook(const exception_hook&) = delete;
  exception_hook& operator=(const exception_hook&) = delete;

  ~exception_hook() override {
    auto& handler = target_.*access::handler();
    constexpr auto standard = &caf::scheduled_actor::default_exception_handler;
    // An application's own handler stays.
    if (const auto* own = handler.target<std::decay_t<decltype(standard)>>();
        own != nullptr && *own == standard)
      handler = with_text;
  }

  caf::type_erased_tuple& content() override {
    return content_.content();
  }

  const caf::type_erased_tuple& content() const override {
    return content_.content();
  }

  caf::message move_content_to_message() override {
    return content_;
  }

  caf::message copy_content_to_message() const override {
    return content_;
  }

private:
  struct access : caf::scheduled_actor {
    static exception_handler caf::scheduled_actor::*handler() {
      return &access::exception_handler_;
    }
  };

  static caf::error with_text(caf::scheduled_actor*,
                              const std::exception_ptr& thrown) {
    try {
      std::rethrow_exception(thrown);
    } catch (const std::exception& failure) {
      return caf::make_error(caf::sec::runtime_error,
                             std::string{"unhandled exception: "}
                               + failure.what());
    } catch (...) {
      return caf::make_error(caf::sec::runtime_error,
                             std::string{"unhandled exception"});
    }
  }

  caf::scheduled_actor& target_;
  caf::message content_
    = caf::make_message(caf::timeout_msg{caf::receive_atom_v, UINT64_MAX});
};

/// From its next message on, an exception that ends the actor has its text in
/// the exit reason.
inline void keep_exception_text(const caf::actor& of) {
  auto* target = dynamic_cast<caf::scheduled_actor*>(
    caf::actor_cast<caf::abstract_actor*>(of));
  // A broker may keep a message until after its handler is destroyed.
  if (target != nullptr && target->subtype() != caf::resumable::io_actor)
    of->enqueue(caf::mailbox_element_ptr{new exception_hook{*target}}, nullptr);
}

} // namespace althing::shim

#else

namespace althing::shim {

/// This CAF does so by itself.
inline void keep_exception_text(const caf::actor&) {
}

} // namespace althing::shim

#endif
