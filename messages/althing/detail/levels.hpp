#pragma once

// Levels keep a cluster from using what one of its voters does not understand.
// `docs/architecture.md` explains them.

#include "althing/ids.hpp"

#include <optional>
#include <string>
#include <string_view>

namespace althing::detail {

/// The highest level that this release supports.
constexpr cluster_level newest_level{1};

/// Such as "0.2.0".
std::string_view own_release();

/// The version that stored data is marked with. Release 0.1.0 refuses every
/// version but 1, and so it opens nothing that is above level 0.
constexpr uint32_t stored_version(uint32_t format, cluster_level level) {
  return format + 100 * static_cast<uint32_t>(level.value);
}

/// The reverse. A version that this release cannot read is a `fatal_error`,
/// whose sentence starts with `subject`.
cluster_level level_in_version(uint32_t version, uint32_t format,
                               std::string_view subject);

/// What it takes to understand a serialized message.
struct needs {
  /// Above `newest_level` if there is a field that this release does not know.
  cluster_level level;
  /// An enum has a value that this release does not know.
  bool has_unknown_value = false;
};

enum class schema {
  request,
  batch,
  journal_entry,
  snapshot_part,
};

/// `bytes` must have been parsed as that message, or serialized from one.
needs needs_of(schema type, std::string_view bytes);

} // namespace althing::detail
