#pragma once

#include "althing/detail/environment.hpp"
#include "althing/pb/disk.pb.h"
#include "althing/pb/wire.pb.h"

#include <map>
#include <optional>
#include <set>

namespace althing::detail {

/// Decides which cluster a voter's directory belongs to. Only the first founder
/// by name writes the charter, once it has met all the others; they adopt it if
/// it names their directories. So an empty directory can never take the place
/// of one that has voted. A directory that does not fit is a `fatal_error`.
class founding {
public:
  /// `listed` is what the operator gave, and may be empty.
  founding(pb::Identity identity, std::string directory_path,
           const pb::NodeAddress& self, std::vector<pb::NodeAddress> listed,
           environment& env);

  /// Sorted by name. The operator's addresses win over the charter's.
  const std::vector<pb::NodeAddress>& voters() const {
    return voters_;
  }

  /// Set as soon as it is known, which is before it is durable.
  const std::optional<pb::Charter>& charter() const {
    return charter_;
  }

  /// Takes the answer that a voter gave at its address. Returns a complaint for
  /// the operator, if there is one that has not been made before.
  std::optional<std::string> meet(const pb::Hello& answer);

private:
  void check_listed_names() const;
  void adopt(const pb::Hello& answer);
  void note_cluster_of(const pb::Hello& answer);
  void found_if_complete();

  pb::Identity identity_;
  std::string path_;
  std::vector<pb::NodeAddress> voters_;
  environment& env_;
  std::optional<pb::Charter> charter_;
  std::map<std::string, uint64_t> directories_;
  std::set<std::string> strangers_;
  std::set<std::string> complained_of_;
};

} // namespace althing::detail
