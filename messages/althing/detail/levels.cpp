#include "althing/detail/levels.hpp"

#include "althing/detail/check.hpp"

#include <fmt/core.h>
#include <google/protobuf/descriptor.pb.h>

#include <algorithm>
#include <array>
#include <map>
#include <vector>

namespace althing::detail {

namespace {

// The generated code has no reflection, and does not show which fields it did
// not know. So the bytes are walked, with tables made from the descriptors.

namespace proto = google::protobuf;

constexpr uint32_t fields_per_level = 100;

enum wire_type : uint32_t {
  varint = 0,
  fixed64 = 1,
  delimited = 2,
  fixed32 = 5,
};

struct known_field;

/// By field number.
using field_table = std::vector<known_field>;

struct known_field {
  /// A bit for each that is allowed; none if the number is not in use.
  uint32_t wire_types = 0;
  const field_table* message = nullptr;
  const std::vector<uint64_t>* enum_values = nullptr;
};

wire_type wire_type_of(proto::FieldDescriptorProto::Type type) {
  using field = proto::FieldDescriptorProto;
  switch (type) {
    case field::TYPE_STRING:
    case field::TYPE_BYTES:
    case field::TYPE_MESSAGE:
      return delimited;
    case field::TYPE_DOUBLE:
    case field::TYPE_FIXED64:
    case field::TYPE_SFIXED64:
      return fixed64;
    case field::TYPE_FLOAT:
    case field::TYPE_FIXED32:
    case field::TYPE_SFIXED32:
      return fixed32;
    default:
      return varint;
  }
}

class known_schemas {
public:
  known_schemas() {
    constexpr std::pair<std::string_view, std::string_view> embedded[]{
#include "schemas.inc"
    };
    auto bytes = embedded[0].second;
    proto::FileDescriptorSet files;
    ALTHING_CHECK(
      files.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())));
    for (const auto& file : files.file())
      add_scope("." + file.package() + ".", file, file.message_type());
    roots_ = {&messages_.at(".althing.pb.Request"),
              &messages_.at(".althing.pb.Batch"),
              &messages_.at(".althing.pb.JournalEntry"),
              &messages_.at(".althing.pb.SnapshotPart")};
  }

  const field_table& operator[](schema type) const {
    return *roots_.at(static_cast<size_t>(type));
  }

private:
  template <class Scope, class Messages>
  void add_scope(const std::string& prefix, const Scope& scope,
                 const Messages& messages) {
    for (const auto& each : scope.enum_type())
      for (const auto& value : each.value())
        enums_[prefix + each.name()].push_back(
          static_cast<uint64_t>(value.number()));
    for (const auto& each : messages) {
      for (const auto& field : each.field())
        add_field(messages_[prefix + each.name()], field);
      add_scope(prefix + each.name() + ".", each, each.nested_type());
    }
  }

  void add_field(field_table& to, const proto::FieldDescriptorProto& field) {
    using kind = proto::FieldDescriptorProto;
    auto number = static_cast<size_t>(field.number());
    to.resize(std::max(to.size(), number + 1));
    auto& added = to[number];
    added.wire_types = 1U << wire_type_of(field.type());
    // Repeated numbers are packed.
    if (field.label() == kind::LABEL_REPEATED)
      added.wire_types |= 1U << delimited;
    if (field.type() == kind::TYPE_MESSAGE)
      added.message = &messages_[field.type_name()];
    else if (field.type() == kind::TYPE_ENUM)
      added.enum_values = &enums_[field.type_name()];
  }

  std::map<std::string, field_table> messages_;
  std::map<std::string, std::vector<uint64_t>> enums_;
  std::array<const field_table*, 4> roots_{};
};

/// Not CodedInputStream, whose calls would cost 2% of all time under load.
uint64_t take_varint(std::string_view& bytes) {
  uint64_t value = 0;
  for (auto shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    auto next = static_cast<uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    value |= uint64_t{next & 0x7FU} << shift;
    if (next < 0x80)
      break;
  }
  return value;
}

std::string_view take(std::string_view& bytes, size_t size) {
  auto taken = bytes.substr(0, size);
  bytes.remove_prefix(taken.size());
  return taken;
}

/// Returns false at an unknown field.
bool walk(const field_table& fields, std::string_view bytes, needs& found) {
  while (!bytes.empty()) {
    auto tag = take_varint(bytes);
    auto number = tag >> 3;
    auto type = tag & 7;
    if (number >= fields.size() || (fields[number].wire_types >> type & 1) == 0)
      return false;
    const auto& field = fields[number];
    found.level
      = std::max(found.level, cluster_level{number / fields_per_level});
    if (type == varint) {
      auto value = take_varint(bytes);
      if (const auto* known = field.enum_values; known != nullptr)
        found.has_unknown_value
          |= std::find(known->begin(), known->end(), value) == known->end();
    } else if (type == delimited) {
      auto inner = take(bytes, take_varint(bytes));
      if (field.message != nullptr && !walk(*field.message, inner, found))
        return false;
    } else {
      take(bytes, type == fixed64 ? 8 : 4);
    }
  }
  return true;
}

} // namespace

std::string_view own_release() {
  return ALTHING_VERSION;
}

cluster_level level_in_version(uint32_t version, uint32_t format,
                               std::string_view subject) {
  for (cluster_level level; level <= newest_level; ++level)
    if (version == stored_version(format, level))
      return level;
  throw fatal_error{fmt::format(
    "{} has format version {}, and this release reads version {}, or {} at "
    "level {}",
    subject, version, format, stored_version(format, newest_level),
    newest_level.value)};
}

needs needs_of(schema type, std::string_view bytes) {
  // Never destroyed, since actors may outlast the program's static objects.
  static const auto& known = *new known_schemas;
  needs found;
  if (!walk(known[type], bytes, found))
    found.level = newest_level.next();
  return found;
}

} // namespace althing::detail
