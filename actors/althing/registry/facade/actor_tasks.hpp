#pragma once

#include "althing/coordination/candidacy.hpp"
#include "althing/registry/facade/delivery.hpp"

namespace althing::detail {

/// The sessions, lock claims and candidacies that actors of this
/// process have asked for. Each is tied to the life of the actor that asked.
class actor_tasks {
public:
  actor_tasks(caller& registry, shim::monitors& monitors)
    : registry_(registry), monitors_(monitors) {
  }

  void keep_session(const keep_session_request& request,
                    const caf::actor& owner,
                    const promise_of<session>& promise);

  /// `owner` may be null unless the request is tied.
  void acquire(acquire_request request, const caf::actor& owner,
               const promise_of<grant>& promise);

  void campaign(campaign_request request, const caf::actor& owner,
                promise_of<empty_result> promise);

  void resign(const std::string& lock, const caf::actor& owner,
              promise_of<empty_result> promise);

  void clear() {
    tasks_.clear();
    keepers_.clear();
    by_session_.clear();
    by_owner_.clear();
  }

  /// The session is not renewed any more, even if closing it fails.
  void before_closing(const session& closed);

  void release(release_request request, const caf::actor& sender,
               const promise_of<empty_result>& promise);

private:
  struct running {
    /// Null if the task outlives whoever asked.
    caf::actor owner;
    /// One of the three is set.
    std::shared_ptr<kept_session> session{};
    std::shared_ptr<lock_claim> claim{};
    std::shared_ptr<detail::candidacy> candidacy{};

    /// Of a claim.
    althing::session under{};
    /// Of a claim or a candidacy.
    std::string lock{};
  };

  uint64_t add(running task);
  void remove(uint64_t id);
  running* find(uint64_t id);
  const running* keeper_of(session_id id) const;
  std::vector<uint64_t> tasks_of(const caf::actor& owner,
                                 const std::string& lock) const;
  uint64_t find_candidacy(const std::string& lock,
                          const caf::actor& owner) const;
  uint64_t find_tied_claim(const release_request& request,
                           const caf::actor& owner) const;
  caller::reply_handler within(timespan limit,
                               promise_of<empty_result> promise);
  void tell_tied_holders(const running& kept, session_state state) const;

  caller& registry_;
  shim::monitors& monitors_;

  std::map<uint64_t, running> tasks_;
  /// Of the sessions that are open.
  std::map<session_id, uint64_t> keepers_;
  /// Both have the tasks with an owner.
  std::set<std::pair<session_id, uint64_t>> by_session_;
  std::set<std::tuple<caf::actor_id, std::string, uint64_t>> by_owner_;
};

} // namespace althing::detail
