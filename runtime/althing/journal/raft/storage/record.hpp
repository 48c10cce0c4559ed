#pragma once

// The framing that all files share. `docs/formats.md` has the byte layout.

#include "althing/ids.hpp"
#include "althing/journal/raft/storage/directory.hpp"

#include <optional>

namespace althing::detail::storage {

constexpr uint32_t disk_format_version = 1;

/// The size of a file's preamble and of a record's header. Records start at
/// multiples of it, so that a header never spans two sectors.
constexpr size_t header_size = 32;

constexpr size_t sector_size = 512;

constexpr std::string_view temporary_suffix = ".tmp";

enum class file_kind {
  identity,
  log,
  snapshot,
};

struct disk_record {
  std::string body;
  /// No record follows in this file.
  bool is_final = false;
  /// Where the next one starts.
  uint64_t end = 0;
};

/// The bytes that a record takes in a file.
uint64_t record_size(size_t body_size);

/// A file of records. Header checksums depend on the salt and on the offset,
/// so a record is valid only where it was written.
class record_file {
public:
  /// Checks the preamble.
  static record_file open(directory& dir, const std::string& name,
                          file_kind kind, uint64_t salt);

  /// Starts a temporary file, which a restart removes unless it is published.
  /// No release below `level` opens it.
  static record_file create(directory& dir, const std::string& name,
                            file_kind kind, uint64_t salt,
                            cluster_level level = {});

  /// Makes the contents durable, and then the name.
  void publish(const std::string& name);

  /// Returns where the record ends.
  uint64_t write(uint64_t offset, std::string_view body, bool is_final = false);

  /// See `file::append`.
  void append(uint64_t offset, std::string_view body, uint64_t fill_to);

  /// Empty if no intact record starts there.
  std::optional<disk_record> try_read(uint64_t offset);

  /// Reports damage if no intact record starts there.
  disk_record read(uint64_t offset);

  template <class Message>
  Message parse(const disk_record& from, uint64_t offset) const {
    Message message;
    if (!message.ParseFromString(from.body))
      report_damage(offset, "a record cannot be parsed");
    return message;
  }

  /// Tells whether a write that was cut short explains everything from
  /// `offset` on, given that no intact record starts there.
  bool is_torn_from(uint64_t offset);

  /// Only zeros follow. At least `offset`.
  uint64_t end_of_data(uint64_t offset);

  /// Overwrites what is left from `offset` on with zeros.
  void erase_from(uint64_t offset);

  [[noreturn]] void report_damage(uint64_t offset, std::string_view what) const;

  file& raw() {
    return *file_;
  }

private:
  record_file(directory& dir, std::string name, std::unique_ptr<file> opened,
              uint64_t salt);

  std::string framed(uint64_t offset, std::string_view body,
                     bool is_final) const;

  directory* dir_;
  std::string name_;
  std::unique_ptr<file> file_;
  uint64_t salt_;
};

} // namespace althing::detail::storage
