#include "althing/registry/modules/job_table.hpp"

#include "althing/detail/check.hpp"
#include "althing/detail/job_keys.hpp"
#include "althing/limits.hpp"
#include "althing/membership/member_table.hpp"

namespace althing::detail {

namespace {

bool is_child(std::string_view key, std::string_view parent) {
  return is_below(key, parent) && key.rfind('/') == parent.size();
}

} // namespace

bool can_host(const pb::Member& member, const pb::JobSpec& spec) {
  const auto& types = member.job_types();
  return std::find(types.begin(), types.end(), spec.type()) != types.end()
         && has_labels(member, spec.labels());
}

const job_table::slot& job_table::job::at(uint64_t index) const {
  static const slot empty;
  auto found = slots.find(index);
  return found == slots.end() ? empty : found->second;
}

const job_table::job& job_table::at(std::string_view path) const {
  static const job unknown;
  auto found = jobs_.find(path);
  return found == jobs_.end() ? unknown : found->second;
}

void job_table::notice(const record& added) {
  if (is_reserved(added.key()))
    index(added, true);
}

void job_table::forget(const record& removed) {
  if (is_reserved(removed.key()))
    index(removed, false);
}

void job_table::index(const record& stored, bool is_added) {
  if (is_below(stored.key(), jobs_key)) {
    index_job(stored, is_added);
  } else if (is_below(stored.key(), assignments_key)) {
    auto assignment = stored.parse<pb::Assignment>();
    auto& of = jobs_[assignment.path()];
    auto& target = of.slots[assignment.index()];
    target.assignee = is_added ? stored.owner : session_id{};
    target.assignment = is_added ? assignment : pb::Assignment{};
    drop_if_empty(of, assignment.index());
    ++changes_;
  } else if (is_below(stored.key(), members_key)) {
    ALTHING_CHECK(stored.owner && members_.contains(stored.owner) != is_added);
    if (is_added)
      members_[stored.owner] = stored.parse<pb::Member>();
    else
      members_.erase(stored.owner);
    ++changes_;
  } else if (is_child(stored.key(), totals_key)) {
    std::pair deadline{parse_number(stored.value()).value_or(0),
                       std::string{stored.key()}};
    if (is_added)
      totals_deadlines_.insert(std::move(deadline));
    else
      totals_deadlines_.erase(deadline);
  } else if (stored.key() == rebalance_key) {
    ++changes_;
  }
}

void job_table::index_job(const record& stored, bool is_added) {
  auto [path, is_instance] = job_of_key(stored.key());
  auto& of = jobs_[std::string{path}];
  if (is_instance) {
    auto instance = stored.parse<pb::Instance>();
    auto& target = of.slots[instance.index()];
    target.runner = is_added ? stored.owner : session_id{};
    target.instance = is_added ? instance : pb::Instance{};
    drop_if_empty(of, instance.index());
    if (is_added)
      vacated_.erase({std::string{path}, instance.index()});
    else
      vacated_.emplace(path, instance.index());
    return;
  }
  ids_.erase(job_id{of.stored.id()});
  instances_ -= of.stored.spec().instances();
  of.stored = is_added ? stored.parse<pb::Job>() : pb::Job{};
  ALTHING_CHECK(of.stored.spec().instances() <= limits::job_instances);
  instances_ += of.stored.spec().instances();
  if (of.exists())
    ids_.insert(job_id{of.stored.id()});
  ++changes_;
}

void job_table::drop_if_empty(job& of, uint64_t index) {
  if (const auto& target = of.slots.at(index);
      !target.assignee && !target.runner)
    of.slots.erase(index);
}

const std::string* job_table::first_overdue_totals(uint64_t now_us) const {
  if (totals_deadlines_.empty() || totals_deadlines_.begin()->first >= now_us)
    return nullptr;
  return &totals_deadlines_.begin()->second;
}

} // namespace althing::detail
