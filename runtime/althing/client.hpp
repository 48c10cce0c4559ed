#pragma once

#include "althing/cache.hpp"
#include "althing/client_options.hpp"
#include "althing/entity.hpp"
#include "althing/handles.hpp"
#include "althing/locator.hpp"
#include "althing/scoped.hpp"

#include <future>

namespace althing {

namespace detail {

class client_core;

template <class T, class... Ts>
concept one_of = (std::is_same_v<T, Ts> || ...);

} // namespace detail

/// The requests that have one answer and nothing after it.
template <class Request>
concept plain_request = detail::one_of<Request ALTHING_REQUESTS(
  ALTHING_AFTER_COMMA, ALTHING_LEFT_OUT)>;

/// The registry, for plain threads, and for processes that are no members. It
/// moves on from a node that fails, and retries so that each write applies
/// once.
///
/// Copies share one connection, and any thread may use them. The calls block,
/// so actors use `registry()`. Destroy all copies, and all that they have
/// returned, before the actor system and outside of any actor.
class client {
public:
  /// Returns at once; requests wait for a connection. The system's
  /// configuration must have gone through `configure`.
  static caf::expected<client> connect(caf::actor_system& system,
                                       client_options options = {});

  /// The same interface as a node's.
  registry_actor registry() const;

  /// Makes handles for entities, sharded actors, jobs and named actors.
  althing::locator locator() const;

  /// Until a leader can be reached.
  caf::expected<void> wait_for_connection(timespan timeout) const;

  template <class Request>
  using receiver = std::function<void(caf::expected<typename Request::result>)>;

  /// Does not block, so that many requests can be in flight. `receive` is
  /// called once, on Althing's own thread, and may submit more but not block or
  /// throw. If the request cannot even be queued, it is called from within.
  template <plain_request Request>
  void submit(Request request, receiver<Request> receive) const;

  template <plain_request Request>
  std::future<caf::expected<typename Request::result>>
  submit(Request request) const {
    using outcome = caf::expected<typename Request::result>;
    auto promise = std::make_shared<std::promise<outcome>>();
    auto future = promise->get_future();
    submit(std::move(request),
           [promise](outcome x) { promise->set_value(std::move(x)); });
    return future;
  }

  template <plain_request Request>
  caf::expected<typename Request::result> call(Request request) const {
    return submit(std::move(request)).get();
  }

  caf::expected<put_result> put(std::string key, std::string value) const {
    return call(put_request{std::move(key), std::move(value)});
  }

  caf::expected<entry> get(std::string key) const {
    return call(get_request{std::move(key)});
  }

  caf::expected<delete_result> erase(std::string key) const {
    return call(delete_request{std::move(key)});
  }

  /// Calls an entity with a Protobuf message. With `void`, any reply is
  /// dropped.
  template <class Reply = void>
  caf::expected<Reply> ask(std::string type, std::string id,
                           const google::protobuf::MessageLite& message,
                           const ask_options& options = {}) const {
    return detail::typed_reply<Reply>(call(
      detail::typed_call(std::move(type), std::move(id), message, options)));
  }

  caf::expected<scoped_session>
  keep_session(const keep_session_request& request = {},
               scoped_session::observer observe = {}) const {
    return scoped_session::open(*this, request, std::move(observe));
  }

  caf::expected<scoped_candidacy> campaign(campaign_request request) const {
    return scoped_candidacy::start(*this, std::move(request));
  }

  caf::expected<scoped_watch> watch(watch_request request) const;

  caf::expected<scoped_observer> observe(observe_lock_request request) const;

  /// Returns once the copy is complete.
  caf::expected<althing::cache> cache(std::string key,
                                      const call_options& options = {}) const;

private:
  friend class node;
  friend class scoped_candidacy;
  friend class scoped_session;

  explicit client(std::shared_ptr<detail::client_core> core)
    : core_(std::move(core)) {
  }

  std::shared_ptr<detail::client_core> core_;
};

} // namespace althing
