// A backup is accepted whole and unaltered, or not at all.

#include "althing/backup/format.hpp"
#include "althing/system/little_endian.hpp"

#include "unit/consensus/manual_environment.hpp"

#include <xxhash.h>

#include <numeric>

namespace althing::detail::backup {

namespace {

using strings = std::vector<std::string>;

class backup_format : public ::testing::Test {
protected:
  /// The header, each part and the trailer.
  strings encode(uint64_t cluster = 7) const {
    pb::BackupHeader header;
    header.set_cluster(cluster);
    header.set_revision(42);
    encoder out;
    strings pieces{out.begin(header)};
    for (const auto& part : parts)
      pieces.push_back(out.add(part));
    pieces.push_back(out.finish());
    return pieces;
  }

  static std::string join(const strings& pieces) {
    return std::accumulate(pieces.begin(), pieces.end(), std::string{});
  }

  static ::testing::AssertionResult is_refused(const std::string& bytes,
                                               const std::string& phrase) {
    return stops_with(
      [&bytes] {
        decoder in{"file"};
        in.feed(bytes);
        in.finish();
      },
      {phrase});
  }

  static void reseal(std::string& bytes, size_t start, size_t length,
                     uint64_t seed) {
    store_little_endian<uint64_t>(
      &bytes[start + length],
      XXH3_64bits_withSeed(&bytes[start], length, seed));
  }

  strings parts{"first", "", std::string(300, '\0'), "same", "same"};
  std::string whole = join(encode());
};

TEST_F(backup_format, gives_the_same_parts_however_it_is_sliced) {
  for (size_t step = 1; step <= whole.size(); ++step) {
    strings found;
    decoder in{"file", [&](const std::string& part) { found.push_back(part); }};
    for (size_t at = 0; at < whole.size(); at += step)
      in.feed(std::string_view{whole}.substr(at, step));
    in.finish();
    ASSERT_EQ(found, parts) << step;
    ASSERT_EQ(in.header().value().cluster(), 7U);
    ASSERT_EQ(in.header().value().revision(), 42U);
  }
}

TEST_F(backup_format, is_refused_when_cut_at_any_length) {
  for (size_t length = 0; length < whole.size(); ++length)
    ASSERT_TRUE(
      is_refused(whole.substr(0, length),
                 "cut short: it ends at offset " + std::to_string(length)));
}

TEST_F(backup_format, is_refused_with_any_one_bit_flipped) {
  for (size_t bit = 0; bit < 8 * whole.size(); ++bit) {
    auto bytes = whole;
    bytes[bit / 8] = static_cast<char>(bytes[bit / 8] ^ (1 << (bit % 8)));
    ASSERT_TRUE(is_refused(bytes, bit < 64 ? "file is no Althing backup"
                                           : "file is damaged at offset"))
      << bit;
  }
}

TEST_F(backup_format, is_refused_with_a_record_lost_doubled_moved_or_foreign) {
  auto pieces = encode();
  for (size_t at = 1; at + 1 < pieces.size(); ++at) {
    std::vector<strings> variants(4, pieces);
    variants[0][at].clear();
    variants[1][at] += pieces[at];
    std::swap(variants[2][at], variants[2][at + 1]);
    variants[3][at] = encode(8)[at];
    for (const auto& each : variants)
      ASSERT_TRUE(is_refused(join(each), "out of place")) << at;
  }
}

TEST_F(backup_format, is_refused_with_anything_after_its_end) {
  EXPECT_TRUE(is_refused(whole + '\0', "bytes follow its end"));
}

TEST_F(backup_format, of_another_version_is_refused_by_name) {
  whole[8] = 2;
  reseal(whole, 0, 24, 0);
  EXPECT_TRUE(is_refused(whole, "has format version 2"));
}

TEST_F(backup_format, is_refused_before_a_huge_record_is_gathered) {
  store_little_endian(&whole[36], UINT32_MAX);
  reseal(whole, 32, 16, load_little_endian<uint64_t>(&whole[24]));
  EXPECT_TRUE(is_refused(whole, "too long"));
}

} // namespace

} // namespace althing::detail::backup
