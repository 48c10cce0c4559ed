#pragma once

#include "althing/error.hpp"
#include "althing/pb/common.pb.h"

namespace althing::detail {

caf::error to_caf_error(const pb::Error& error);

/// An error that is not Althing's becomes `node_failed`.
pb::Error from_caf_error(const caf::error& error);

} // namespace althing::detail
