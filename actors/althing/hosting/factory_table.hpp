#pragma once

#include "althing/detail/job_keys.hpp"
#include "althing/detail/rejections.hpp"
#include "althing/job_factory.hpp"
#include "althing/limits.hpp"

#include <map>
#include <mutex>
#include <vector>

namespace althing::detail {

/// The job types that a member hosts. Any thread may use it.
class factory_table {
public:
  /// Replaces the type's factory, for instances that start from now on.
  rejection add(const std::string& type, job_factory factory) {
    if (auto rule = check_job_type(type))
      return reject::invalid_argument("job_types",
                                      "has a type that " + std::string{*rule});
    if (!factory)
      return reject::invalid_argument("job_types",
                                      "must not have an empty factory");
    std::lock_guard lock{mutex_};
    if (factories_.size() >= limits::job_types && !factories_.contains(type))
      return reject::too_large("a member's job types", limits::job_types,
                               "in number");
    factories_[type] = std::move(factory);
    return std::nullopt;
  }

  /// Empty for an unknown type.
  job_factory find(const std::string& type) const {
    std::lock_guard lock{mutex_};
    auto found = factories_.find(type);
    return found == factories_.end() ? nullptr : found->second;
  }

  std::vector<std::string> types() const {
    std::lock_guard lock{mutex_};
    std::vector<std::string> all;
    all.reserve(factories_.size());
    for (const auto& [type, factory] : factories_)
      all.push_back(type);
    return all;
  }

private:
  mutable std::mutex mutex_;
  std::map<std::string, job_factory> factories_;
};

} // namespace althing::detail
