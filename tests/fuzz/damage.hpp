#pragma once

// Turns the parts of a `Files` script into bytes, whole or broken.

#include "althing/testing/memory_disk.hpp"

#include "script.hpp"

namespace althing::detail::fuzz {

using record_list = google::protobuf::RepeatedPtrField<script::Files::Record>;

/// Writes the file with valid checksums, for the directory with this id.
void forge_file(storage::directory& dir, uint64_t id,
                const script::Files::Forgery& forgery);

/// With valid checksums, and with the records in any order.
std::string forge_backup(const record_list& records);

std::string damaged(std::string bytes, const script::Files::Damage& damage);

void damage_file(testing::memory_disk& disk,
                 const script::Files::Damage& damage);

} // namespace althing::detail::fuzz
