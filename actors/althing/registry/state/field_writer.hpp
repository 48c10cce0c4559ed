#pragma once

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/message_lite.h>

#include <array>
#include <string>

namespace althing::detail {

/// Adds `item` to a repeated field of the message that `serialized` holds.
/// Serialized messages merge when joined, so a long list is built without a
/// copy of each item in between.
inline void append_field(std::string& serialized, int number,
                         const google::protobuf::MessageLite& item) {
  using stream = google::protobuf::io::CodedOutputStream;
  constexpr uint32_t length_delimited = 2;
  auto size = item.ByteSizeLong();
  std::array<uint8_t, 10> head{};
  auto* end = stream::WriteTagToArray(
    static_cast<uint32_t>(number) << 3 | length_delimited, head.data());
  end = stream::WriteVarint32ToArray(static_cast<uint32_t>(size), end);
  serialized.append(reinterpret_cast<char*>(head.data()),
                    static_cast<size_t>(end - head.data()));
  serialized.resize(serialized.size() + size);
  item.SerializeWithCachedSizesToArray(
    reinterpret_cast<uint8_t*>(&serialized[serialized.size() - size]));
}

} // namespace althing::detail
