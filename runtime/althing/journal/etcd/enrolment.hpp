#pragma once

#include "althing/journal/etcd/contacts.hpp"
#include "althing/journal/etcd/mirror.hpp"

namespace althing::detail::etcd {

/// Keeps this node on the voter list, by which the voters find each other, and
/// has the leader strike those that are long gone. No lease does that, since a
/// lease is no key under the prefix.
class enrolment {
public:
  static constexpr int max_voters = 1'000;

  enrolment(const node_context& node, mirror& state, const layout& keys,
            timespan forget_after)
    : node_(node), state_(state), keys_(keys), forget_after_(forget_after) {
  }

  /// A `fatal_error` once another process has taken the name.
  void run();

  void forget_the_silent(const contacts& others);

  bool is_enrolled() const {
    return is_enrolled_;
  }

private:
  void rewrite(const std::set<std::string>& without, const api::Voter* with);

  const node_context& node_;
  mirror& state_;
  const layout& keys_;
  timespan forget_after_;
  std::optional<uint64_t> checked_version_;
  bool is_enrolled_ = false;
  bool was_enrolled_ = false;
  client::ticket change_;
};

} // namespace althing::detail::etcd
