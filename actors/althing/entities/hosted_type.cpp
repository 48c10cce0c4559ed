#include "althing/entities/hosted_type.hpp"

#include "althing/entities/entity_json.hpp"
#include "althing/mail/key_hash.hpp"

#include <fmt/format.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

namespace althing::detail {

hosted_type::hosted_type(entity_definition definition)
  : name(std::move(definition.name)),
    idempotency_lifetime(definition.options.idempotency_lifetime),
    state(definition.state->New()) {
  for (auto& handler : definition.handlers) {
    std::unique_ptr<google::protobuf::Message> message{handler.message->New()};
    entries_.push_back({std::move(handler), std::move(message)});
  }
}

rejection hosted_type::check() const {
  for (const auto& each : entries_)
    if (find(each.name(), each.handler.takes_refusal) != &each)
      return reject::invalid_argument("handlers",
                                      "include two for " + each.name());
  return std::nullopt;
}

const hosted_type::entry* hosted_type::find(std::string_view message,
                                            bool is_refusal) const {
  for (const auto& each : entries_)
    if (each.name() == message && each.handler.takes_refusal == is_refusal)
      return &each;
  return nullptr;
}

rejection hosted_type::prepare(const pb::EntityRequest::Call& call,
                               const entry*& found) const {
  found = find(call.message(), false);
  size_t matches = 0;
  // Bytes do not say what they are. So a message without a package must not
  // pass for another that has the same short name.
  if (found == nullptr && call.json())
    for (const auto& each : entries_)
      if (!each.handler.takes_refusal
          && each.message->GetDescriptor()->name() == call.message())
        found = ++matches == 1 ? &each : nullptr;
  if (found == nullptr)
    return unknown_message(call.message(), matches);
  auto& message = *found->message;
  if (!call.json() && !message.ParseFromString(call.body()))
    return reject::invalid_argument("body", "is no " + found->name());
  if (!call.json())
    return std::nullopt;
  if (auto refused = from_json("body", call.body(), message))
    return refused;
  if (message.ByteSizeLong() > limits::message_bytes)
    return reject::too_large("a message", limits::message_bytes);
  return std::nullopt;
}

pb::Error hosted_type::unknown_message(std::string_view message,
                                       size_t matches) const {
  std::vector<std::string_view> known;
  for (const auto& each : entries_)
    if (!each.handler.takes_refusal)
      known.emplace_back(each.name());
  return reject::invalid_argument(
    "message", fmt::format("{} is {} to this host of {}, which takes {}",
                           as_printable(message, limits::label_bytes),
                           matches > 1 ? "ambiguous" : "unknown", name,
                           as_printable(fmt::to_string(fmt::join(known, ", ")),
                                        limits::kib)));
}

uint64_t fingerprint_of(const google::protobuf::Message& message) {
  auto bytes = message.GetDescriptor()->full_name() + '\0';
  {
    google::protobuf::io::StringOutputStream appender{&bytes};
    google::protobuf::io::CodedOutputStream out{&appender};
    out.SetSerializationDeterministic(true);
    message.SerializePartialToCodedStream(&out);
  }
  return hash_of_key(bytes);
}

} // namespace althing::detail
