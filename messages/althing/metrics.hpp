#pragma once

#include "althing/members.hpp"

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace althing {

/// A counter or a gauge of an actor that runs now.
struct series {
  job_id job{};
  std::string name{};
  label_map tags{};
  bool is_gauge = false;
  double value = 0;
  std::string member{};
  /// Empty if no instance records it.
  std::optional<uint64_t> instance{};
  /// The instance's token, or else the incarnation that its node started with.
  uint64_t attempt = 0;
};

struct job_metrics {
  job_id job{};
  /// By name. A counter's covers all attempts, and a gauge's the running ones.
  std::map<std::string, double> totals{};
  /// By counter: its rate a second in each 5-second bucket, oldest first. A new
  /// leader starts without any.
  std::map<std::string, std::vector<double>> rates{};
  std::vector<althing::series> series{};
};

struct metrics_result {
  /// By id.
  std::vector<job_metrics> jobs{};
  /// The members that did not answer. What they have saved still counts.
  std::vector<std::string> missing{};
};

/// Has the leader pull from all members.
struct metrics_request {
  using result = metrics_result;

  /// Empty for all.
  std::vector<job_id> jobs{};
  /// Of the series' names. Empty for all.
  std::vector<std::string> prefixes{};
  call_options options{};
};

struct pull_result {
  std::vector<althing::series> series{};
};

/// Has the node that takes this request ask one member itself, which answers
/// `caller_not_leader` to all but the leader.
struct pull_request {
  using result = pull_result;

  std::string member{};
  std::vector<job_id> jobs{};
  std::vector<std::string> prefixes{};
  /// Asks as a client, and not in the node's name. That gets `not_a_member`.
  bool direct = false;
  call_options options{};
};

} // namespace althing
