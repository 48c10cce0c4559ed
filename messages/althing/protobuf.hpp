// Lets an application's Protobuf messages be CAF messages.

#pragma once

#include "althing/type_ids.hpp"

#include <caf/message.hpp>
#include <google/protobuf/message_lite.h>

#include <optional>
#include <string>
#include <vector>

namespace althing::detail {

struct protobuf_codec {
  /// Null unless the message is exactly one of this type.
  const google::protobuf::MessageLite* (*find_in)(const caf::message&);
  const std::string& (*type)();
  /// Unless the id is empty, it comes first in the result.
  std::optional<caf::message> (*parse)(const std::string& bytes,
                                       const request_id& asked);
};

/// Filled before `main`.
inline std::vector<protobuf_codec>& protobuf_codecs() {
  static std::vector<protobuf_codec> all;
  return all;
}

/// Filled before `main`. `configure` calls each.
inline std::vector<void (*)(caf::actor_system_config&)>& protobuf_blocks() {
  static std::vector<void (*)(caf::actor_system_config&)> all;
  return all;
}

template <class Message>
bool add_protobuf_codec() {
  static_assert(std::is_base_of_v<google::protobuf::MessageLite, Message>,
                "ALTHING_PROTOBUF_MESSAGES takes only Protobuf messages");
  protobuf_codecs().push_back({
    [](const caf::message& x) -> const google::protobuf::MessageLite* {
      return x.match_elements<Message>() ? &x.get_as<Message>(0) : nullptr;
    },
    []() -> const std::string& {
      static const std::string name{Message{}.GetTypeName()};
      return name;
    },
    [](const std::string& bytes,
       const request_id& asked) -> std::optional<caf::message> {
      Message parsed;
      if (!parsed.ParseFromString(bytes))
        return std::nullopt;
      return asked.value.empty() ? caf::make_message(std::move(parsed))
                                 : caf::make_message(asked, std::move(parsed));
    },
  });
  return true;
}

template <class Block, class... Messages>
bool add_protobuf_block() {
  protobuf_blocks().push_back(&shim::register_types<Block>);
  return (add_protobuf_codec<Messages>() && ...);
}

} // namespace althing::detail

ALTHING_EXPLAIN_UNREGISTERED_MESSAGES

// clang-format off

/// Registers up to 64 messages with CAF. Put it outside of all namespaces, and
/// give the messages' qualified names. `block` and `first_id` are as in
/// `CAF_BEGIN_TYPE_ID_BLOCK`. Sent alone through a handle, such a message travels
/// as plain Protobuf.
#define ALTHING_PROTOBUF_MESSAGES(block, first_id, ...)                        \
  ALTHING_EACH(ALTHING_INSPECT_QUALIFIED, block, __VA_ARGS__)                  \
  CAF_BEGIN_TYPE_ID_BLOCK(block, first_id)                                     \
    ALTHING_EACH(ALTHING_ADD_QUALIFIED, block, __VA_ARGS__)                    \
  CAF_END_TYPE_ID_BLOCK(block)                                                 \
  inline const bool althing_knows_block_##block                                \
    = ::althing::detail::add_protobuf_block<::caf::id_block::block, __VA_ARGS__>();

/// The same for one message, without a type id. Put this in the message's
/// namespace, and give the type a CAF type id as usual.
#define ALTHING_PROTOBUF_MESSAGE(type)                                         \
  ALTHING_INSPECT_AS_BYTES(type)                                               \
  inline const bool althing_knows_##type                                       \
    = ::althing::detail::add_protobuf_codec<type>();

// A message's base class leads the lookup of `inspect` into this namespace.
#define ALTHING_INSPECT_QUALIFIED(block, type)                                 \
  namespace google::protobuf { ALTHING_INSPECT_AS_BYTES(::type) }
#define ALTHING_ADD_QUALIFIED(block, type) CAF_ADD_TYPE_ID(block, (type))

// Each scan of the text expands one more argument.
#define ALTHING_EACH(macro, block, ...)                                        \
  ALTHING_SCAN_64(ALTHING_EACH_STEP(macro, block, __VA_ARGS__))
#define ALTHING_EACH_STEP(macro, block, first, ...)                            \
  macro(block, first)                                                          \
  __VA_OPT__(ALTHING_EACH_LATER ALTHING_NO_ARGUMENTS(macro, block, __VA_ARGS__))
#define ALTHING_EACH_LATER() ALTHING_EACH_STEP
#define ALTHING_NO_ARGUMENTS ()
#define ALTHING_SCAN_64(...)                                                   \
  ALTHING_SCAN_16(ALTHING_SCAN_16(ALTHING_SCAN_16(ALTHING_SCAN_16(__VA_ARGS__))))
#define ALTHING_SCAN_16(...)                                                   \
  ALTHING_SCAN_4(ALTHING_SCAN_4(ALTHING_SCAN_4(ALTHING_SCAN_4(__VA_ARGS__))))
#define ALTHING_SCAN_4(...)                                                    \
  ALTHING_SCAN(ALTHING_SCAN(ALTHING_SCAN(ALTHING_SCAN(__VA_ARGS__))))
#define ALTHING_SCAN(...) __VA_ARGS__
// clang-format on
