#pragma once

// A backup as a stream of bytes. It holds the registry's snapshot parts, and
// nothing of the journal that made it. `docs/formats.md` has the byte layout.

#include "althing/ids.hpp"
#include "althing/limits.hpp"
#include "althing/pb/disk.pb.h"

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace althing::detail::backup {

constexpr uint32_t format_version = 1;

/// Bounds the memory of a decoder.
constexpr size_t max_part_bytes = 16 * limits::mib;

enum class record_kind : uint32_t {
  header = 1,
  part = 2,
  trailer = 3,
};

/// Takes the revision and the level from a snapshot's first part.
pb::BackupHeader make_header(cluster_id cluster, epoch newest,
                             const std::string& first_part, uint64_t now_us);

/// Each call returns the backup's next bytes.
class encoder {
public:
  std::string begin(const pb::BackupHeader& header);

  std::string add(std::string_view part);

  /// After one part at least.
  std::string finish();

private:
  std::string record(record_kind kind, std::string_view body);

  std::optional<uint64_t> chain_;
  uint64_t parts_ = 0;
};

/// Verifies a backup that arrives in slices of any size. Whatever is wrong is a
/// `fatal_error` that names the offset. A part is intact when it is handed on,
/// but only `finish` says that the backup is whole.
class decoder {
public:
  using part_handler = std::function<void(const std::string&)>;

  /// `name` is for messages. Without a handler it only verifies.
  explicit decoder(std::string name, part_handler on_part = nullptr);

  void feed(std::string_view bytes);

  /// The stream has ended.
  void finish() const;

  /// Set before the first part is handed on.
  const std::optional<pb::BackupHeader>& header() const {
    return header_;
  }

private:
  enum class stage {
    preamble,
    head,
    body,
    end,
  };

  void take_preamble();
  void take_head();
  void take_body();
  void expect(stage next, size_t bytes);
  [[noreturn]] void refuse(std::string_view what) const;

  std::string name_;
  part_handler on_part_;
  std::optional<pb::BackupHeader> header_;
  uint64_t parts_ = 0;

  /// The piece being gathered, its full size and where it starts.
  stage stage_ = stage::preamble;
  std::string piece_;
  size_t wanted_;
  uint64_t offset_ = 0;

  /// From the last head.
  uint64_t chain_ = 0;
  record_kind kind_ = record_kind::header;
  uint64_t body_checksum_ = 0;
};

} // namespace althing::detail::backup
