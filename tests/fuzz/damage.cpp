#include "damage.hpp"

#include "althing/backup/format.hpp"
#include "althing/journal/raft/storage/voter_store.hpp"
#include "althing/system/little_endian.hpp"

#include <fmt/core.h>
#include <xxhash.h>

namespace althing::detail::fuzz {

namespace {

std::string body_of(const script::Files::Record& record) {
  // All but one are empty.
  return flipped(
    record.identity().SerializeAsString() + record.segment().SerializeAsString()
      + record.log().SerializeAsString() + record.snapshot().SerializeAsString()
      + record.part().SerializeAsString() + record.backup().SerializeAsString()
      + record.trailer().SerializeAsString(),
    record.flips());
}

/// Appends the block and its checksum, which seeds the next.
void append_sealed(std::string& to, std::string block, uint64_t& chain) {
  chain = XXH3_64bits_withSeed(block.data(), block.size(), chain);
  block.resize(block.size() + sizeof chain);
  store_little_endian(&block[block.size() - sizeof chain], chain);
  to += block;
}

} // namespace

void forge_file(storage::directory& dir, uint64_t id,
                const script::Files::Forgery& forgery) {
  std::string name{storage::snapshot_store::file_name};
  auto kind = storage::file_kind::snapshot;
  auto salt = id;
  if (forgery.has_identity()) {
    name = storage::identity_file;
    kind = storage::file_kind::identity;
    salt = 0;
  } else if (forgery.has_segment()) {
    name = fmt::format("log-{:012}", forgery.segment());
    kind = storage::file_kind::log;
    salt = id ^ (uint64_t{forgery.segment()} << 32);
  }
  auto file = storage::record_file::create(dir, name, kind, salt);
  if (forgery.has_segment())
    file.raw().allocate(2048);
  uint64_t end = storage::header_size;
  for (const auto& record : forgery.records())
    end = file.write(end, body_of(record), record.is_final());
  file.publish(name);
}

std::string forge_backup(const record_list& records) {
  std::string bytes;
  uint64_t chain = 0;
  std::string preamble = "ALTH-BAK";
  preamble.resize(24);
  store_little_endian(&preamble[8], backup::format_version);
  append_sealed(bytes, preamble, chain);
  for (const auto& record : records) {
    auto kind = record.has_backup()    ? backup::record_kind::header
                : record.has_part()    ? backup::record_kind::part
                : record.has_trailer() ? backup::record_kind::trailer
                                       : backup::record_kind{};
    auto body = body_of(record);
    std::string head(16, '\0');
    store_little_endian(&head[0], static_cast<uint32_t>(kind));
    store_little_endian(&head[4], static_cast<uint32_t>(body.size()));
    store_little_endian(&head[8],
                        uint64_t{XXH3_64bits(body.data(), body.size())});
    append_sealed(bytes, head, chain);
    bytes += body;
  }
  return bytes;
}

std::string damaged(std::string bytes, const script::Files::Damage& damage) {
  if (bytes.empty())
    return bytes;
  auto size = bytes.size();
  auto at = damage.at() % size;
  if (damage.has_mask()) {
    bytes[at] = static_cast<char>(bytes[at] ^ static_cast<char>(damage.mask()));
  } else if (damage.has_zeros()) {
    std::fill_n(&bytes[at], std::min<size_t>(damage.zeros(), size - at), '\0');
  } else if (damage.has_cut()) {
    bytes.resize(at);
  } else if (damage.has_insert()) {
    bytes.insert(at, damage.insert());
  } else if (damage.has_copy_from()) {
    auto copy = bytes.substr(damage.copy_from() % size, 64);
    bytes.replace(at, copy.size(), copy);
  }
  return bytes;
}

void damage_file(testing::memory_disk& disk,
                 const script::Files::Damage& damage) {
  auto names = disk.names();
  if (names.empty())
    return;
  const auto& name = names[damage.file() % names.size()];
  if (damage.has_remove())
    disk.tamper(name, std::nullopt);
  else
    disk.tamper(name, damaged(disk.contents(name), damage));
}

} // namespace althing::detail::fuzz
