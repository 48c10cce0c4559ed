// Lets an application's Protobuf messages be CAF messages.

#pragma once

#include "althing/shim/types.hpp"

#include <caf/message.hpp>
#include <google/protobuf/message_lite.h>

#include <optional>
#include <string>
#include <vector>

namespace althing::detail {

struct protobuf_codec {
  /// Null unless the message is exactly one of this type.
  const google::protobuf::MessageLite* (*find_in)(const caf::message&);
  std::string (*type)();
  std::optional<caf::message> (*parse)(const std::string& bytes);
};

/// Filled before `main`.
inline std::vector<protobuf_codec>& protobuf_codecs() {
  static std::vector<protobuf_codec> all;
  return all;
}

template <class Message>
bool add_protobuf_codec() {
  protobuf_codecs().push_back({
    [](const caf::message& x) -> const google::protobuf::MessageLite* {
      return x.match_elements<Message>() ? &x.get_as<Message>(0) : nullptr;
    },
    [] { return std::string{Message{}.GetTypeName()}; },
    [](const std::string& bytes) -> std::optional<caf::message> {
      Message parsed;
      if (!parsed.ParseFromString(bytes))
        return std::nullopt;
      return caf::make_message(std::move(parsed));
    },
  });
  return true;
}

} // namespace althing::detail

/// Put this in the message's namespace, and give the type a CAF type id as
/// usual. Sent alone through a handle, it then travels as plain Protobuf.
#define ALTHING_PROTOBUF_MESSAGE(type)                                         \
  ALTHING_INSPECT_AS_BYTES(type)                                               \
  inline const bool althing_knows_##type                                       \
    = ::althing::detail::add_protobuf_codec<type>();
