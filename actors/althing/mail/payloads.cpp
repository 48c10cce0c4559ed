#include "althing/mail/payloads.hpp"

#include "althing/detail/caf_error.hpp"
#include "althing/detail/names.hpp"
#include "althing/entity.hpp"
#include "althing/protobuf.hpp"
#include "althing/shim/system.hpp"

#include <fmt/format.h>

namespace althing::detail {

namespace {

pb::Error cannot_cross(std::string_view reason) {
  return reject::invalid_argument(
    "message", "cannot cross nodes: " + as_printable(reason, limits::kib));
}

bool holds_handle(const caf::message& message) {
  for (size_t i = 0; i < message.size(); ++i)
    if (message.match_element<caf::actor>(i)
        || message.match_element<caf::actor_addr>(i)
        || message.match_element<caf::strong_actor_ptr>(i))
      return true;
  return false;
}

rejection fill(caf::actor_system& system, caf::message& message,
               pb::Payload& to) {
  if (message.empty())
    return std::nullopt;
  if (message.match_elements<std::string>()) {
    to.set_form(pb::Payload::TEXT);
    to.set_data(message.get_as<std::string>(0));
    return std::nullopt;
  }
  for (const auto& codec : protobuf_codecs()) {
    if (const auto* found = codec.find_in(message)) {
      to.set_form(pb::Payload::PROTOBUF);
      to.set_type(found->GetTypeName());
      if (!found->IsInitialized()
          || !found->SerializeToString(to.mutable_data()))
        return cannot_cross(to.type() + " lacks a required field");
      return std::nullopt;
    }
  }
  if (holds_handle(message))
    return cannot_cross(
      "it holds an actor's handle; send the actor's name instead");
  if (!shim::knows_types_of(system, message))
    return cannot_cross(
      "one of its types is not registered with the actor system");
  to.set_form(pb::Payload::CAF);
  to.set_caf_version(shim::caf_major_version);
  if (auto failure = shim::serialize(system, message, *to.mutable_data()))
    return cannot_cross(
      "one of its types is not registered for serialization, or fails in it: "
      + shim::render(system, failure));
  return std::nullopt;
}

rejection decode_protobuf(const std::string& type, const std::string& bytes,
                          const request_id& asked, caf::message& to) {
  for (const auto& codec : protobuf_codecs()) {
    if (codec.type() != type)
      continue;
    auto parsed = codec.parse(bytes, asked);
    if (!parsed)
      return cannot_cross("the receiver cannot parse its " + type);
    to = std::move(*parsed);
    return std::nullopt;
  }
  return cannot_cross("the receiver has no ALTHING_PROTOBUF_MESSAGE for "
                      + type);
}

caf::message answer_of_entity(const pb::TypedMessage& reply) {
  caf::message answer;
  if (!reply.type().empty()
      && decode_protobuf(reply.type(), reply.data(), {}, answer))
    return caf::make_message(
      unreadable_reply(reply.type(), "ALTHING_PROTOBUF_MESSAGES must list it"));
  return answer;
}

rejection decode_caf(caf::actor_system& system, const pb::Payload& from,
                     caf::message& to) {
  if (from.caf_version() != shim::caf_major_version)
    return cannot_cross(fmt::format("it is from CAF {} and for CAF {}, which "
                                    "share only Protobuf messages and strings",
                                    from.caf_version(),
                                    shim::caf_major_version));
  try {
    if (auto failure = shim::deserialize(system, from.data(), to))
      return cannot_cross(
        "the receiver lacks one of its types, or it holds an actor's handle: "
        + shim::render(system, failure));
  } catch (const std::exception& failure) {
    // Such as from a length that is read wrongly, where the two types differ.
    return cannot_cross(failure.what());
  }
  return std::nullopt;
}

} // namespace

rejection encode(caf::actor_system& system, caf::message& message,
                 pb::Payload& to) {
  if (auto refused = fill(system, message, to))
    return refused;
  if (to.data().size() > limits::message_bytes)
    return reject::too_large("a message", limits::message_bytes);
  return std::nullopt;
}

rejection decode(caf::actor_system& system, pb::Payload& from,
                 caf::message& to) {
  switch (from.form()) {
    case pb::Payload::EMPTY:
      return std::nullopt;
    case pb::Payload::TEXT:
      to = caf::make_message(std::move(*from.mutable_data()));
      return std::nullopt;
    case pb::Payload::PROTOBUF:
      return decode_protobuf(from.type(), from.data(), {from.request_id()}, to);
    case pb::Payload::CAF:
      return decode_caf(system, from, to);
    default:
      return cannot_cross("its form is from a newer release");
  }
}

pb::Receipt response_for(caf::actor_system& system, caf::message& answer) {
  pb::Receipt response;
  if (answer.match_elements<caf::error>()) {
    const auto& error = answer.get_as<caf::error>(0);
    if (althing::code_of(error)) {
      *response.mutable_error() = from_caf_error(error);
    } else if (shim::is_unanswered(error)) {
      *response.mutable_error() = actor_has_ended();
    } else {
      *response.mutable_error() = reject::with(
        errc::node_failed,
        "the actor has answered with "
          + as_printable(shim::render(system, error), limits::kib));
      if (encode(system, answer, *response.mutable_payload()))
        response.clear_payload();
    }
  } else if (auto refused
             = encode(system, answer, *response.mutable_payload())) {
    refused->mutable_message()->insert(0,
                                       "the call has run, but not its reply: ");
    response.clear_payload();
    *response.mutable_error() = std::move(*refused);
  }
  return response;
}

caf::message answer_in(caf::actor_system& system, pb::Receipt& response) {
  if (response.has_entity())
    return answer_of_entity(response.entity().reply());
  caf::message answer;
  auto refused = decode(system, *response.mutable_payload(), answer);
  if (response.has_error() && (refused || answer.empty()))
    return caf::make_message(to_caf_error(response.error()));
  return refused ? caf::make_message(to_caf_error(*refused)) : answer;
}

} // namespace althing::detail
