#pragma once

#include "althing/detail/rejections.hpp"
#include "althing/node/node_context.hpp"

#include <map>
#include <set>

namespace althing::detail {

/// One round in which the leader asks every voter and learner for the highest
/// level that it supports. Nothing that was said before the round counts, since
/// a voter may have gone back to an older release. Release 0.1.0 skips the
/// question, so a voter that stays silent counts as supporting nothing.
class support_check {
public:
  explicit support_check(const node_context& node);

  /// Whom to send `question` now. It is repeated, as a frame for a voter is
  /// dropped while the connection is being made.
  std::set<std::string> take_due(const std::set<std::string>& voters);

  pb::LevelCheck question() const;

  void on_answer(const std::string& voter, const pb::LevelCheck& answer);

  /// The lowest that is heard of a name counts, since the name may pass to
  /// another node during the round.
  void note(const std::string& voter, cluster_level supported);

  /// All have answered, or the time is up.
  bool is_over(const std::set<std::string>& voters) const;

  /// The level to go to, which is `current` if there is none higher, or the
  /// refusal that names those who hold the cluster back.
  std::variant<cluster_level, pb::Error>
  outcome(const std::set<std::string>& voters, cluster_level current) const;

  instant deadline() const {
    return std::min(ask_at_, end_at_);
  }

private:
  const node_context& node_;
  uint64_t round_;
  instant ask_at_;
  instant end_at_;
  std::map<std::string, cluster_level> answers_;
};

} // namespace althing::detail
