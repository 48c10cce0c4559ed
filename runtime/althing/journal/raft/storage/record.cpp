#include "althing/journal/raft/storage/record.hpp"

#include "althing/detail/check.hpp"
#include "althing/detail/levels.hpp"
#include "althing/limits.hpp"
#include "althing/system/checksum.hpp"
#include "althing/system/little_endian.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace althing::detail::storage {

namespace {

constexpr std::string_view record_magic = "ALRC";
constexpr size_t checksum_offset = 24;
constexpr size_t max_body_size = 64 * limits::mib;

/// Follows the body, so that a write that stopped early always shows.
constexpr char end_mark = '\xFF';

struct header {
  uint32_t length;
  uint32_t blank_sectors;
  bool is_final;
  uint64_t body_checksum;
};

std::string_view magic_of(file_kind kind) {
  switch (kind) {
    case file_kind::identity:
      return "ALTH-IDN";
    case file_kind::log:
      return "ALTH-LOG";
    default:
      return "ALTH-SNP";
  }
}

void seal(std::string& block, uint64_t seed) {
  store_little_endian(&block[checksum_offset],
                      checksum({block.data(), checksum_offset}, seed));
}

bool is_sealed(std::string_view block, uint64_t seed) {
  return block.size() >= header_size
         && load_little_endian<uint64_t>(&block[checksum_offset])
              == checksum(block.substr(0, checksum_offset), seed);
}

bool is_blank(std::string_view bytes) {
  return bytes.find_first_not_of('\0') == std::string_view::npos;
}

/// A sector that never reached the disk reads as zeros. Counting those that
/// the writer meant to be zero tells the two apart.
uint32_t count_blank_sectors(std::string_view bytes, uint64_t offset) {
  uint32_t count = 0;
  while (!bytes.empty()) {
    auto length = std::min(bytes.size(), sector_size - offset % sector_size);
    count += is_blank(bytes.substr(0, length)) ? 1 : 0;
    bytes.remove_prefix(length);
    offset += length;
  }
  return count;
}

std::optional<header> parse_header(std::string_view block, uint64_t seed) {
  if (!block.starts_with(record_magic) || !is_sealed(block, seed))
    return std::nullopt;
  header result{load_little_endian<uint32_t>(&block[4]),
                load_little_endian<uint32_t>(&block[8]),
                load_little_endian<uint32_t>(&block[12]) != 0,
                load_little_endian<uint64_t>(&block[16])};
  if (result.length > max_body_size)
    return std::nullopt;
  return result;
}

} // namespace

uint64_t record_size(size_t body_size) {
  return header_size + (body_size + header_size) / header_size * header_size;
}

record_file::record_file(directory& dir, std::string name,
                         std::unique_ptr<file> opened, uint64_t salt)
  : dir_(&dir), name_(std::move(name)), file_(std::move(opened)), salt_(salt) {
}

record_file record_file::open(directory& dir, const std::string& name,
                              file_kind kind, uint64_t salt) {
  record_file result{dir, name, dir.open(name), salt};
  auto preamble = result.file_->read(0, header_size);
  if (!preamble.starts_with(magic_of(kind)) || !is_sealed(preamble, 0))
    result.report_damage(0, "the preamble is wrong");
  level_in_version(load_little_endian<uint32_t>(&preamble[8]),
                   disk_format_version, dir.path_of(name));
  return result;
}

record_file record_file::create(directory& dir, const std::string& name,
                                file_kind kind, uint64_t salt,
                                cluster_level level) {
  auto temporary = name + std::string{temporary_suffix};
  record_file result{dir, temporary, dir.create(temporary), salt};
  std::string preamble{magic_of(kind)};
  preamble.resize(header_size);
  store_little_endian(&preamble[8], stored_version(disk_format_version, level));
  seal(preamble, 0);
  result.file_->write(0, preamble);
  return result;
}

void record_file::publish(const std::string& name) {
  file_->sync();
  dir_->rename(name_, name);
  dir_->sync();
  name_ = name;
  // Reopened, so that later errors name the file as it is now called.
  file_ = dir_->open(name);
}

std::string record_file::framed(uint64_t offset, std::string_view body,
                                bool is_final) const {
  ALTHING_CHECK(body.size() <= max_body_size && offset % header_size == 0);
  std::string bytes{record_magic};
  bytes.reserve(record_size(body.size()));
  bytes.resize(header_size);
  bytes.append(body).push_back(end_mark);
  auto marked = std::string_view{bytes}.substr(header_size);
  store_little_endian(&bytes[4], static_cast<uint32_t>(body.size()));
  store_little_endian(&bytes[8],
                      count_blank_sectors(marked, offset + header_size));
  store_little_endian(&bytes[12], static_cast<uint32_t>(is_final));
  store_little_endian(&bytes[16], checksum(marked));
  seal(bytes, salt_ ^ offset);
  bytes.resize(record_size(body.size()));
  return bytes;
}

uint64_t record_file::write(uint64_t offset, std::string_view body,
                            bool is_final) {
  file_->write(offset, framed(offset, body, is_final));
  return offset + record_size(body.size());
}

void record_file::append(uint64_t offset, std::string_view body,
                         uint64_t fill_to) {
  file_->append(offset, framed(offset, body, false), fill_to);
}

std::optional<disk_record> record_file::try_read(uint64_t offset) {
  auto head = parse_header(file_->read(offset, header_size), salt_ ^ offset);
  if (!head)
    return std::nullopt;
  auto body = file_->read(offset + header_size, head->length + size_t{1});
  if (body.size() <= head->length || checksum(body) != head->body_checksum)
    return std::nullopt;
  body.pop_back();
  return disk_record{std::move(body), head->is_final,
                     offset + record_size(head->length)};
}

disk_record record_file::read(uint64_t offset) {
  auto result = try_read(offset);
  if (!result)
    report_damage(offset, "a record is missing or fails its checksum");
  return std::move(*result);
}

uint64_t record_file::end_of_data(uint64_t offset) {
  // In pieces, since most of a segment may be unused.
  constexpr uint64_t piece = 64 * limits::kib;
  for (auto end = file_->size(); end > offset;) {
    auto start = end - std::min(piece, end - offset);
    auto last = file_->read(start, end - start).find_last_not_of('\0');
    if (last != std::string::npos)
      return start + last + 1;
    end = start;
  }
  return offset;
}

// Each sync covers one record, so only the last can be torn.
//
//   a later header is intact                  damage
//   the header is blank, or nothing follows   torn
//   the header fails its checksum             damage
//   part of the body never arrived            torn
//   the body is all there, and wrong          damage
//
// Damage that leaves a sector of the last record all zeros gives the very bytes
// that a torn write would, so it passes for one.
bool record_file::is_torn_from(uint64_t offset) {
  auto bytes = file_->read(offset, end_of_data(offset) - offset);
  std::string_view tail{bytes};
  if (tail.size() <= header_size)
    return true;
  for (auto later = header_size; later < tail.size(); later += header_size)
    if (parse_header(tail.substr(later), salt_ ^ (offset + later)))
      return false;
  auto rest = tail.substr(header_size);
  if (is_blank(tail.substr(0, header_size)))
    return true;
  auto head = parse_header(tail, salt_ ^ offset);
  if (!head)
    return false;
  auto marked = rest.substr(0, head->length + size_t{1});
  return marked.size() <= head->length
         || count_blank_sectors(marked, offset + header_size)
              > head->blank_sectors;
}

void record_file::erase_from(uint64_t offset) {
  auto length = end_of_data(offset) - offset;
  // The header goes last: half of one before a body would read as damage.
  if (length > header_size) {
    file_->write(offset + header_size, std::string(length - header_size, '\0'));
    file_->sync();
  }
  file_->write(offset, std::string(std::min(length, header_size), '\0'));
}

void record_file::report_damage(uint64_t offset, std::string_view what) const {
  throw fatal_error{fmt::format("{} is damaged at offset {}: {}",
                                dir_->path_of(name_), offset, what)};
}

} // namespace althing::detail::storage
