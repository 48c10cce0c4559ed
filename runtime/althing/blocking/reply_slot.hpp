#pragma once

#include "althing/detail/caf_error.hpp"
#include "althing/detail/conversions.hpp"
#include "althing/detail/rejections.hpp"
#include "althing/requests/caller.hpp"

#include <caf/expected.hpp>

#include <future>

namespace althing::detail {

inline caf::error stopped_error() {
  return to_caf_error(reject::with(errc::node_failed, "the node has stopped"));
}

/// Carries one reply out of the registry actor. If it is dropped unanswered, it
/// gives an error, so that nobody waits for a dead actor.
template <class Result>
class reply_slot {
public:
  using outcome = caf::expected<Result>;
  using receiver = std::function<void(outcome)>;

  static caller::reply_handler make(receiver receive) {
    return [slot = std::make_shared<reply_slot>(std::move(receive))](
             pb::Reply& reply) { slot->fill(reply); };
  }

  static std::pair<caller::reply_handler, std::future<outcome>> make() {
    auto promise = std::make_shared<std::promise<outcome>>();
    auto future = promise->get_future();
    return {make([promise](outcome x) { promise->set_value(std::move(x)); }),
            std::move(future)};
  }

  explicit reply_slot(receiver receive) : receive_(std::move(receive)) {
  }

  reply_slot(const reply_slot&) = delete;
  reply_slot& operator=(const reply_slot&) = delete;

  ~reply_slot() {
    if (receive_)
      receive_(stopped_error());
  }

private:
  void fill(pb::Reply& reply) {
    auto receive = std::exchange(receive_, nullptr);
    if (!receive)
      return;
    if (reply.has_error()) {
      receive(to_caf_error(reply.error()));
      return;
    }
    Result result;
    unpack(reply, result);
    receive(std::move(result));
  }

  receiver receive_;
};

} // namespace althing::detail
