#include "althing/backup/format.hpp"

#include "althing/detail/check.hpp"
#include "althing/detail/levels.hpp"
#include "althing/pb/journal.pb.h"
#include "althing/system/checksum.hpp"
#include "althing/system/little_endian.hpp"

#include <fmt/core.h>

namespace althing::detail::backup {

namespace {

constexpr std::string_view magic = "ALTH-BAK";
constexpr size_t preamble_size = 32;
constexpr size_t head_size = 24;
constexpr size_t seal_size = sizeof(uint64_t);

/// Each seal is the seed of the next, so that no record fits anywhere else.
uint64_t seal(std::string& block, uint64_t seed) {
  auto length = block.size() - seal_size;
  auto sum = checksum({block.data(), length}, seed);
  store_little_endian(&block[length], sum);
  return sum;
}

std::optional<uint64_t> unseal(std::string_view block, uint64_t seed) {
  auto length = block.size() - seal_size;
  auto sum = load_little_endian<uint64_t>(&block[length]);
  if (sum != checksum(block.substr(0, length), seed))
    return std::nullopt;
  return sum;
}

} // namespace

pb::BackupHeader make_header(cluster_id cluster, epoch newest,
                             const std::string& first_part, uint64_t now_us) {
  pb::SnapshotPart part;
  ALTHING_CHECK(part.ParseFromString(first_part) && part.has_counters());
  pb::BackupHeader header;
  header.set_cluster(cluster.value);
  header.set_revision(part.counters().revision());
  header.set_level(part.counters().level());
  header.set_epoch(newest.value);
  header.set_taken_at_us(now_us);
  return header;
}

std::string encoder::begin(const pb::BackupHeader& header) {
  ALTHING_CHECK(!chain_);
  std::string preamble{magic};
  preamble.resize(preamble_size);
  store_little_endian(
    &preamble[magic.size()],
    stored_version(format_version, cluster_level{header.level()}));
  chain_ = seal(preamble, 0);
  return preamble + record(record_kind::header, header.SerializeAsString());
}

std::string encoder::add(std::string_view part) {
  ++parts_;
  return record(record_kind::part, part);
}

std::string encoder::finish() {
  ALTHING_CHECK(parts_ > 0);
  pb::BackupTrailer trailer;
  trailer.set_parts(parts_);
  return record(record_kind::trailer, trailer.SerializeAsString());
}

std::string encoder::record(record_kind kind, std::string_view body) {
  ALTHING_CHECK(chain_ && body.size() <= max_part_bytes);
  std::string bytes(head_size, '\0');
  store_little_endian(&bytes[0], static_cast<uint32_t>(kind));
  store_little_endian(&bytes[4], static_cast<uint32_t>(body.size()));
  store_little_endian(&bytes[8], checksum(body));
  chain_ = seal(bytes, *chain_);
  bytes.append(body);
  return bytes;
}

decoder::decoder(std::string name, part_handler on_part)
  : name_(std::move(name)), on_part_(std::move(on_part)),
    wanted_(preamble_size) {
}

void decoder::feed(std::string_view bytes) {
  while (stage_ != stage::end) {
    auto taken = bytes.substr(0, wanted_ - piece_.size());
    piece_.append(taken);
    bytes.remove_prefix(taken.size());
    if (stage_ == stage::preamble
        && !magic.starts_with(std::string_view{piece_}.substr(0, magic.size())))
      throw fatal_error{fmt::format("{} is no Althing backup", name_)};
    if (piece_.size() < wanted_)
      return;
    if (stage_ == stage::preamble)
      take_preamble();
    else if (stage_ == stage::head)
      take_head();
    else
      take_body();
  }
  if (!bytes.empty())
    refuse("bytes follow its end");
}

void decoder::finish() const {
  if (stage_ != stage::end)
    throw fatal_error{fmt::format("{} was cut short: it ends at offset {}",
                                  name_, offset_ + piece_.size())};
}

void decoder::take_preamble() {
  auto sum = unseal(piece_, 0);
  if (!sum)
    refuse("the preamble is wrong");
  level_in_version(load_little_endian<uint32_t>(&piece_[magic.size()]),
                   format_version, name_);
  chain_ = *sum;
  expect(stage::head, head_size);
}

void decoder::take_head() {
  auto sum = unseal(piece_, chain_);
  if (!sum)
    refuse("a record is out of place or fails its checksum");
  chain_ = *sum;
  kind_ = record_kind{load_little_endian<uint32_t>(&piece_[0])};
  auto length = load_little_endian<uint32_t>(&piece_[4]);
  body_checksum_ = load_little_endian<uint64_t>(&piece_[8]);
  if (length > max_part_bytes)
    refuse("a record is too long");
  expect(stage::body, length);
}

void decoder::take_body() {
  if (checksum(piece_) != body_checksum_)
    refuse("a record fails its checksum");
  if (kind_ == record_kind::header && !header_) {
    if (!header_.emplace().ParseFromString(piece_))
      refuse("the header cannot be parsed");
  } else if (kind_ == record_kind::part && header_) {
    ++parts_;
    if (on_part_)
      on_part_(piece_);
  } else if (kind_ == record_kind::trailer && parts_ > 0) {
    pb::BackupTrailer trailer;
    if (!trailer.ParseFromString(piece_) || trailer.parts() != parts_)
      refuse("the trailer does not match the parts");
    expect(stage::end, 0);
    return;
  } else {
    refuse("a record is of the wrong kind");
  }
  expect(stage::head, head_size);
}

void decoder::expect(stage next, size_t bytes) {
  offset_ += piece_.size();
  piece_.clear();
  stage_ = next;
  wanted_ = bytes;
}

void decoder::refuse(std::string_view what) const {
  throw fatal_error{
    fmt::format("{} is damaged at offset {}: {}", name_, offset_, what)};
}

} // namespace althing::detail::backup
