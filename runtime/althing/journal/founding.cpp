#include "althing/journal/founding.hpp"

#include "althing/detail/check.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace althing::detail {

namespace {

template <class Nodes>
std::string names_in(const Nodes& nodes) {
  std::set<std::string> names;
  for (const auto& node : nodes)
    names.insert(node.name());
  return fmt::format("{}", fmt::join(names, ", "));
}

} // namespace

founding::founding(pb::Identity identity, std::string directory_path,
                   const pb::NodeAddress& self,
                   std::vector<pb::NodeAddress> listed, environment& env)
  : identity_(std::move(identity)), path_(std::move(directory_path)),
    voters_(std::move(listed)), env_(env) {
  if (identity_.has_charter())
    charter_ = identity_.charter();
  if (!voters_.empty()) {
    check_listed_names();
  } else if (!charter_) {
    voters_.push_back(self);
  } else {
    for (const auto& founder : charter_->founders()) {
      auto& voter = voters_.emplace_back();
      voter.set_name(founder.name());
      voter.set_address(founder.name() == self.name() ? self.address()
                                                      : founder.address());
    }
  }
  for (auto& voter : voters_)
    voter.clear_http();
  std::sort(voters_.begin(), voters_.end(),
            [](const auto& x, const auto& y) { return x.name() < y.name(); });
  directories_[identity_.name()] = identity_.directory();
  found_if_complete();
}

void founding::check_listed_names() const {
  if (charter_ && names_in(charter_->founders()) != names_in(voters_))
    throw fatal_error{fmt::format(
      "the data directory {} belongs to another cluster, whose voters are {}",
      path_, names_in(charter_->founders()))};
}

std::optional<std::string> founding::meet(const pb::Hello& answer) {
  const auto& name = answer.node().name();
  if (charter_) {
    note_cluster_of(answer);
  } else if (answer.has_charter()) {
    adopt(answer);
  } else if (names_in(answer.voters()) == names_in(voters_)) {
    directories_[name] = answer.directory();
    found_if_complete();
  } else if (complained_of_.insert(name).second) {
    return fmt::format("cannot found the cluster: {} lists the voters {}, and "
                       "this node lists {}",
                       name, names_in(answer.voters()), names_in(voters_));
  }
  return std::nullopt;
}

void founding::adopt(const pb::Hello& answer) {
  const auto& founders = answer.charter().founders();
  if (names_in(founders) != names_in(voters_))
    throw fatal_error{
      fmt::format("{} already belongs to another cluster, whose voters are {}",
                  answer.node().name(), names_in(founders))};
  for (const auto& founder : founders)
    if (founder.name() == identity_.name()
        && founder.directory() != identity_.directory())
      throw fatal_error{fmt::format(
        "the cluster knows {} by another data directory than {}, so this node "
        "must not vote. To rejoin, start it with its original directory or, if "
        "that was wiped, as a worker under a new name with --join {}",
        identity_.name(), path_, answer.node().address())};
  charter_ = answer.charter();
}

void founding::note_cluster_of(const pb::Hello& answer) {
  if (answer.cluster() == 0 || answer.cluster() == charter_->cluster())
    strangers_.erase(answer.node().name());
  else
    strangers_.insert(answer.node().name());
  if (2 * strangers_.size() > voters_.size())
    throw fatal_error{
      fmt::format("the data directory {} belongs to another cluster than {} do",
                  path_, fmt::join(strangers_, " and "))};
}

void founding::found_if_complete() {
  if (charter_ || voters_.front().name() != identity_.name()
      || directories_.size() < voters_.size())
    return;
  charter_.emplace();
  charter_->set_cluster(env_.random_id());
  for (const auto& voter : voters_) {
    auto& founder = *charter_->add_founders();
    founder.set_name(voter.name());
    founder.set_address(voter.address());
    founder.set_directory(directories_.at(voter.name()));
  }
}

} // namespace althing::detail
