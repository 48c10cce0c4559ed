#pragma once

#include "althing/ids.hpp"
#include "althing/pb/disk.pb.h"

namespace althing::detail::backup {

/// Where a restore founds the new cluster. No node starts there until `finish`
/// has returned. Destroyed before that, it removes what it wrote.
class destination {
public:
  virtual ~destination() = default;

  /// The cluster's first epoch will be above `last`. Call it first.
  virtual void begin(epoch last) = 0;

  virtual void add(std::string part) = 0;

  /// After one part at least.
  virtual void finish(const pb::Identity::Restoration& restoration) = 0;
};

} // namespace althing::detail::backup
