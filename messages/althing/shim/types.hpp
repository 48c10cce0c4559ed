#pragma once

// What the public types need to serve both CAF 0.17.6 and 1.x. It is installed
// for their sake, and is no part of the API. Only the files of this folder know
// which CAF they are built against.

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/config.hpp>
#include <caf/error.hpp>
#include <caf/expected.hpp>
#include <caf/message_handler.hpp>
#include <caf/send.hpp>
#include <caf/type_id.hpp>
#include <caf/typed_actor.hpp>

#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>

#if CAF_MAJOR_VERSION == 0

#  include <caf/meta/load_callback.hpp>
#  include <caf/meta/type_name.hpp>
#  include <caf/replies_to.hpp>

#  define ALTHING_ERROR_CODE_ENUM(type) CAF_ERROR_CODE_ENUM(type, "althing")

/// Makes a struct serializable. Name each field as `x.field`.
#  define ALTHING_INSPECT(type, ...)                                           \
    template <class Inspector>                                                 \
    typename Inspector::result_type inspect(Inspector& f,                      \
                                            [[maybe_unused]] type& x) {        \
      return ::althing::detail::inspect_fields(f, #type __VA_OPT__(, )         \
                                                    __VA_ARGS__);              \
    }

#  define ALTHING_INSPECT_ENUM(type)

/// For a type with Protobuf's `SerializeAsString` and `ParseFromString`.
#  define ALTHING_INSPECT_AS_BYTES(type)                                       \
    template <class Inspector>                                                 \
    typename Inspector::result_type inspect(Inspector& f, type& x) {           \
      auto bytes = x.SerializeAsString();                                      \
      return f(caf::meta::type_name(#type), bytes,                             \
               caf::meta::load_callback([&] {                                  \
                 return x.ParseFromString(bytes)                               \
                          ? caf::error{}                                       \
                          : caf::error{caf::sec::runtime_error};               \
               }));                                                            \
    }

/// Without it, this CAF gives hundreds of lines of errors that name no cause.
/// Any other `inspect` is a better match.
#  define ALTHING_EXPLAIN_UNREGISTERED_MESSAGES                                \
    namespace google::protobuf {                                               \
    template <class Inspector>                                                 \
    typename Inspector::result_type                                            \
    inspect(Inspector& f, ::althing::detail::unregistered<MessageLite>) {      \
      return f();                                                              \
    }                                                                          \
    }

namespace althing::shim {

template <class Block>
void register_types(caf::actor_system_config& config) {
  config.add_message_types<Block>();
}

} // namespace althing::shim

namespace althing::detail {

template <class Base>
struct unregistered {
  template <class Message>
  requires(
    std::is_base_of_v<
      Base, Message> && !caf::allowed_unsafe_message_type<Message>::value)
    unregistered(Message&) {
    static_assert(sizeof(Message) == 0,
                  "to send this Protobuf message between actors, list it in "
                  "ALTHING_PROTOBUF_MESSAGES, or use ALTHING_PROTOBUF_MESSAGE");
  }
};

/// This CAF cannot serialize a `std::optional` by itself.
template <class T>
struct optional_field {
  std::optional<T>& target;
};

template <class Inspector, class T>
typename Inspector::result_type inspect(Inspector& f, optional_field<T>& x) {
  auto present = x.target.has_value();
  auto value = x.target.value_or(T{});
  return f(present, value, caf::meta::load_callback([&] {
             x.target = present ? std::optional<T>{value} : std::nullopt;
             return caf::error{};
           }));
}

template <class T>
T& as_field(T& x) {
  return x;
}

template <class T>
optional_field<T> as_field(std::optional<T>& x) {
  return {x};
}

template <class Inspector, class... Fields>
typename Inspector::result_type inspect_fields(Inspector& f, const char* name,
                                               Fields&... fields) {
  return [&](auto&&... wrapped) {
    if constexpr (std::is_same_v<typename Inspector::result_type, caf::error>) {
      // The same bytes as from one call, but all types share the code of each.
      caf::error failure;
      static_cast<void>(((failure = f(wrapped)) || ...));
      return failure;
    } else {
      return f(caf::meta::type_name(name), wrapped...);
    }
  }(as_field(fields)...);
}

/// One row of a typed actor's interface.
template <class Result, class Request>
using signature = std::conditional_t<
  std::is_void_v<Result>, caf::reacts_to<Request>,
  typename caf::replies_to<Request>::template with<Result>>;

} // namespace althing::detail

#else

#  include <caf/init_global_meta_objects.hpp>
#  include <caf/io/middleman.hpp>
#  include <caf/result.hpp>

#  define ALTHING_ERROR_CODE_ENUM(type) CAF_ERROR_CODE_ENUM(type)

#  define ALTHING_INSPECT(type, ...)                                           \
    template <class Inspector>                                                 \
    bool inspect(Inspector& f, type& x) {                                      \
      return ::althing::detail::inspect_fields(                                \
        f, x, #__VA_ARGS__ __VA_OPT__(, ) __VA_ARGS__);                        \
    }

#  define ALTHING_INSPECT_ENUM(type)                                           \
    template <class Inspector>                                                 \
    bool inspect(Inspector& f, type& x) {                                      \
      return f.apply([&x] { return static_cast<uint8_t>(x); },                 \
                     [&x](uint8_t number) { x = static_cast<type>(number); }); \
    }

#  define ALTHING_INSPECT_AS_BYTES(type)                                       \
    template <class Inspector>                                                 \
    bool inspect(Inspector& f, type& x) {                                      \
      return f.apply(                                                          \
        [&x] { return x.SerializeAsString(); },                                \
        [&x](const std::string& bytes) { return x.ParseFromString(bytes); });  \
    }

/// This CAF's own assertion names the type that has no id.
#  define ALTHING_EXPLAIN_UNREGISTERED_MESSAGES

namespace althing::shim {

/// Counts the block's ids that are taken, by its own types or by others.
template <class Block>
size_t count_taken_ids(bool by_own_types) {
  size_t count = 0;
  [&]<uint16_t... Ids>(std::integer_sequence<uint16_t, Ids...>) {
    for (auto [id, own] : {std::pair{Ids, caf::type_name_by_id_v<Ids>}...})
      if (auto name = caf::query_type_name(id);
          !name.empty() && (name == own) == by_own_types)
        ++count;
  }
  (caf::detail::make_type_id_sequence<Block>{});
  return count;
}

/// Does nothing if one of the ids is taken, where CAF would abort.
template <class Block>
void register_local_types() {
  if (count_taken_ids<Block>(false) == 0)
    caf::init_global_meta_objects<Block>();
}

template <class Block>
void register_types(caf::actor_system_config&) {
  caf::core::init_global_meta_objects();
  caf::io::middleman::init_global_meta_objects();
  register_local_types<Block>();
}

} // namespace althing::shim

namespace althing::detail {

/// Finds "b" in "x.a, x.b".
constexpr std::string_view field_name(std::string_view list, size_t index) {
  for (size_t passed = 0; passed <= index; ++passed)
    list.remove_prefix(list.find('.') + 1);
  return list.substr(0, list.find(','));
}

template <class Inspector, class T, class... Fields>
bool inspect_fields(Inspector& f, T& x, [[maybe_unused]] std::string_view names,
                    Fields&... fields) {
  return [&]<size_t... Indexes>(std::index_sequence<Indexes...>) {
    return f.object(x).fields(f.field(field_name(names, Indexes), fields)...);
  }
  (std::index_sequence_for<Fields...>{});
}

template <class Result, class Request>
using signature = caf::result<Result>(Request);

} // namespace althing::detail

#endif
