#pragma once

// Configuring an actor system, and serializing in it, on CAF 0.17.6 and 1.x.

#include "althing/shim/types.hpp"

#include <caf/binary_deserializer.hpp>
#include <caf/binary_serializer.hpp>

#include <string>

namespace althing::shim {

/// Only within one of these can CAF read what it has serialized.
constexpr uint32_t caf_major_version = CAF_MAJOR_VERSION;

} // namespace althing::shim

#if CAF_MAJOR_VERSION == 0

namespace althing::shim {

/// For types that never leave the process.
template <class Block>
void register_local_types() {
}

template <class Enum>
bool has_category(const caf::error& error) {
  return error.category() == caf::detail::error_factory<Enum>::category;
}

inline void limit_scheduler(caf::actor_system_config& config, size_t threads) {
  config.set("scheduler.max-threads", threads);
}

inline void use_sharing_scheduler(caf::actor_system_config& config,
                                  size_t threads) {
  config.set("scheduler.policy", caf::atom("sharing"));
  limit_scheduler(config, threads);
}

inline caf::error serialize(caf::actor_system& system, caf::message& message,
                            std::string& bytes) {
  std::vector<char> buffer;
  caf::binary_serializer sink{system, buffer};
  auto failure = sink(message);
  bytes.assign(buffer.data(), buffer.size());
  return failure;
}

inline caf::error deserialize(caf::actor_system& system,
                              const std::string& bytes, caf::message& message) {
  caf::binary_deserializer source{system, bytes.data(), bytes.size()};
  return source(message);
}

inline std::string render(caf::actor_system& system, const caf::error& error) {
  return system.render(error);
}

/// CAF would also complain on standard error of a type that it does not know.
inline bool knows_types_of(caf::actor_system& system,
                           const caf::message& message) {
  const auto& types = system.types();
  for (size_t i = 0; i < message.size(); ++i)
    if (types.portable_name(message.type(i)) == types.default_type_name())
      return false;
  return true;
}

template <class Block>
bool has_types(caf::actor_system& system) {
  using first = typename caf::type_by_id<Block::begin>::type;
  return knows_types_of(system, caf::make_message(first{}));
}

template <class Block>
bool has_local_types() {
  return true;
}

/// CAF gives it in place of an answer that will never come.
inline bool is_unanswered(const caf::error& error) {
  return error == caf::sec::request_receiver_down;
}

/// Without a system, CAF would give the numbers of its own errors.
inline std::string render(const caf::error& error) {
  if (error.category() == caf::atom("system"))
    return caf::actor_system_config::render_sec(error.code(), error.category(),
                                                error.context());
  if (error.category() == caf::atom("exit"))
    return caf::actor_system_config::render_exit_reason(
      error.code(), error.category(), error.context());
  return to_string(error);
}

} // namespace althing::shim

#else

namespace althing::shim {

template <class Block>
bool has_local_types() {
  return count_taken_ids<Block>(true) == Block::end - Block::begin;
}

template <class Block>
bool has_types(caf::actor_system&) {
  return has_local_types<Block>();
}

template <class Enum>
bool has_category(const caf::error& error) {
  return error.category() == caf::type_id_v<Enum>;
}

inline void limit_scheduler(caf::actor_system_config& config, size_t threads) {
  config.set("caf.scheduler.max-threads", threads);
}

inline void use_sharing_scheduler(caf::actor_system_config& config,
                                  size_t threads) {
  config.set("caf.scheduler.policy", "sharing");
  limit_scheduler(config, threads);
}

inline caf::error serialize(caf::actor_system& system, caf::message& message,
                            std::string& bytes) {
  caf::byte_buffer buffer;
  caf::binary_serializer sink{system, buffer};
  if (!sink.apply(message))
    return sink.get_error() ? sink.get_error() : caf::sec::runtime_error;
  bytes.assign(reinterpret_cast<const char*>(buffer.data()), buffer.size());
  return {};
}

inline caf::error deserialize(caf::actor_system& system,
                              const std::string& bytes, caf::message& message) {
  caf::binary_deserializer source{system, bytes.data(), bytes.size()};
  if (!source.apply(message))
    return source.get_error() ? source.get_error() : caf::sec::runtime_error;
  return {};
}

inline std::string render(const caf::error& error) {
  return to_string(error);
}

inline std::string render(caf::actor_system&, const caf::error& error) {
  return render(error);
}

inline bool is_unanswered(const caf::error& error) {
  return error == caf::sec::request_receiver_down
         || error == caf::sec::broken_promise;
}

/// Here no message can even be destroyed unless its types are known.
inline bool knows_types_of(caf::actor_system&, const caf::message&) {
  return true;
}

} // namespace althing::shim

#endif
