#pragma once

#include "althing/registry/state/record.hpp"

#include <map>
#include <optional>
#include <set>

namespace althing::detail {

/// The member has the type and the labels that the spec asks for.
bool can_host(const pb::Member& member, const pb::JobSpec& spec);

/// An index of the keys that hold jobs and their placement.
class job_table {
public:
  struct slot {
    /// 0 if there is no assignment.
    session_id assignee;
    pb::Assignment assignment;
    /// 0 if there is no instance.
    session_id runner;
    pb::Instance instance;
  };

  struct job {
    pb::Job stored;
    std::map<uint64_t, slot> slots;

    bool exists() const {
      return stored.has_spec();
    }

    bool should_run() const {
      return exists() && !stored.spec().stopped();
    }

    /// An empty slot if there is none.
    const slot& at(uint64_t index) const;
  };

  using job_map = std::map<std::string, job, std::less<>>;
  using slot_name = std::pair<std::string, uint64_t>;

  /// With the tombstones.
  const job_map& all() const {
    return jobs_;
  }

  /// An unknown job looks like a tombstone at version 0.
  const job& at(std::string_view path) const;

  bool has_job(job_id id) const {
    return ids_.contains(id);
  }

  size_t job_count() const {
    return ids_.size();
  }

  /// That the specs ask for.
  size_t instance_count() const {
    return instances_;
  }

  /// Of the jobs with early takeover: how many have each type.
  const std::map<std::string, size_t>& early_types() const {
    return early_types_;
  }

  /// Rises with each change to a job or an assignment.
  uint64_t changes() const {
    return changes_;
  }

  /// For the key of a job, or of one of its instances.
  void index_job(const record& stored, bool is_added);

  void index_assignment(const record& stored, bool is_added);

  /// The slots that have lost their instance since the last call.
  std::set<slot_name> take_vacated() {
    return std::exchange(vacated_, {});
  }

private:
  void drop_if_empty(job& of, uint64_t index);

  job_map jobs_;
  std::set<job_id> ids_;
  size_t instances_ = 0;
  std::map<std::string, size_t> early_types_;
  std::set<slot_name> vacated_;
  uint64_t changes_ = 0;
};

} // namespace althing::detail
