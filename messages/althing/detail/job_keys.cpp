#include "althing/detail/job_keys.hpp"

#include "althing/limits.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace althing::detail {

namespace {

constexpr size_t path_segments = 3;

/// 0 if one of them is malformed.
size_t count_segments(std::string_view path) {
  for (size_t count = 1;; ++count) {
    auto slash = path.find('/');
    if (check_node_name(path.substr(0, slash)))
      return 0;
    if (slash == std::string_view::npos)
      return count;
    path.remove_prefix(slash + 1);
  }
}

} // namespace

std::string canonical_job(std::string_view path) {
  auto trimmed = trim_slashes(path);
  return count_segments(trimmed) == 1 ? "default/default/" + trimmed : trimmed;
}

broken_rule check_job_path(std::string_view path) {
  if (count_segments(path) != path_segments)
    return "must be TENANT/NAMESPACE/NAME, each of 1 to 64 letters, digits, "
           "'-', '_' or '.'";
  return std::nullopt;
}

broken_rule check_job_scope(std::string_view scope) {
  if (auto count = count_segments(scope);
      !scope.empty() && (count == 0 || count >= path_segments))
    return "must be TENANT or TENANT/NAMESPACE, each of 1 to 64 letters, "
           "digits, '-', '_' or '.'";
  return std::nullopt;
}

broken_rule check_job_type(std::string_view type) {
  if (type.empty() || type.size() > limits::type_bytes || !is_printable(type))
    return "must be 1 to 200 bytes of UTF-8 without control characters";
  return std::nullopt;
}

broken_rule check_metric_name(std::string_view name) {
  auto is_allowed = [](char c) { return c > ' ' && c <= '~' && c != '/'; };
  if (name.empty() || name.size() > limits::metric_name_bytes
      || name.front() == '.'
      || !std::all_of(name.begin(), name.end(), is_allowed))
    return "must be 1 to 128 ASCII characters, without a space, a '/' or a "
           "leading '.'";
  return std::nullopt;
}

std::string job_key(std::string_view path) {
  return descendant_prefix(jobs_key).append(path);
}

std::pair<std::string_view, bool> job_of_key(std::string_view key) {
  key.remove_prefix(jobs_key.size() + 1);
  auto has_index = static_cast<size_t>(std::count(key.begin(), key.end(), '/'))
                   == path_segments;
  return {has_index ? key.substr(0, key.rfind('/')) : key, has_index};
}

std::string instance_key(std::string_view path, uint64_t index) {
  return fmt::format("{}/{}/{}", jobs_key, path, index);
}

std::string instance_lock(std::string_view path, uint64_t index) {
  return instance_key(path, index).substr(1);
}

std::string assignments_of(session_id member) {
  return fmt::format("{}/{}", assignments_key, member.value);
}

std::string assignment_key(session_id member, std::string_view path,
                           uint64_t index) {
  return fmt::format("{}/{}/{}", assignments_of(member), path, index);
}

std::string name_key(std::string_view name) {
  return descendant_prefix(names_key) + as_segment(name);
}

std::string registration_key(std::string_view name, uint64_t id) {
  return with_suffix(name_key(name) + '/', id);
}

std::string totals_of(job_id job) {
  return fmt::format("{}/{}", totals_key, job.value);
}

std::string saver_key(session_id member) {
  return fmt::format("{}/{}", savers_key, member.value);
}

} // namespace althing::detail
