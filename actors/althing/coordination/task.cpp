#include "althing/coordination/task.hpp"

#include "althing/detail/rejections.hpp"

namespace althing::detail {

void retry_forever(caller& registry, pb::Request request,
                   caller::reply_handler on_reply) {
  request.set_timeout_ms(static_cast<uint32_t>(limits::max_timeout.count()));
  request.clear_no_forward();
  registry.call(request, [&registry, request,
                          on_reply = std::move(on_reply)](pb::Reply& reply) {
    const auto& error = reply.error();
    // The journal itself is full. That passes, unlike a lack of quota.
    auto is_full = code_of(error) == errc::no_space && !reply.replicated();
    auto is_passing
      = is_unreachable(error) || code_of(error) == errc::overloaded || is_full;
    if (registry.is_closed() || !is_passing)
      on_reply(reply);
    else
      registry.after(task_retry_delay, [&registry, request, on_reply] {
        retry_forever(registry, request, on_reply);
      });
  });
}

} // namespace althing::detail
