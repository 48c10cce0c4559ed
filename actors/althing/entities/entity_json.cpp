#include "althing/entities/entity_json.hpp"

#include "althing/detail/check.hpp"

#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/message_differencer.h>

namespace althing::detail {

namespace {

namespace protobuf = google::protobuf;

using message_ptr = std::unique_ptr<protobuf::Message>;

/// Null if this process does not have the type.
message_ptr new_message(const std::string& type) {
  const auto* known
    = protobuf::DescriptorPool::generated_pool()->FindMessageTypeByName(type);
  return message_ptr{known == nullptr
                       ? nullptr
                       : protobuf::MessageFactory::generated_factory()
                           ->GetPrototype(known)
                           ->New()};
}

/// Empty if the bytes are no such message. Otherwise they are left in `parsed`.
std::string json_of(const std::string& bytes, protobuf::Message* parsed) {
  protobuf::util::JsonPrintOptions options;
  options.always_print_primitive_fields = true;
  options.preserve_proto_field_names = true;
  std::string text;
  if (parsed == nullptr || !parsed->ParsePartialFromString(bytes)
      || !protobuf::util::MessageToJsonString(*parsed, &text, options).ok())
    text.clear();
  return text;
}

/// For a dump and for its timers.
template <class Holder>
void dump_value(const std::string& bytes, const message_ptr& parsed,
                Holder& to) {
  to.set_json(json_of(bytes, parsed.get()));
  message_ptr again{to.json().empty() ? nullptr : parsed->New()};
  if (!again || from_json("", to.json(), *again)
      || !protobuf::util::MessageDifferencer::Equals(*parsed, *again))
    to.set_binary(bytes);
}

template <class Holder>
rejection import_value(std::string_view field, const Holder& from,
                       protobuf::Message& parsed, std::string& bytes) {
  if (from.has_binary()) {
    bytes = from.binary();
    if (!parsed.ParsePartialFromString(bytes))
      return reject::invalid_argument(field, "is no " + parsed.GetTypeName());
  } else if (auto refused = from_json(field, from.json(), parsed)) {
    return refused;
  } else {
    bytes = parsed.SerializePartialAsString();
  }
  return std::nullopt;
}

} // namespace

rejection from_json(std::string_view field, const std::string& text,
                    protobuf::Message& to) {
  to.Clear();
  auto status = protobuf::util::JsonStringToMessage(
    text.find_first_not_of(" \t\r\n") == std::string::npos ? "{}" : text, &to);
  if (status.ok())
    return std::nullopt;
  std::string why{status.message()};
  return reject::invalid_argument(
    field,
    "is no " + to.GetTypeName() + " in JSON: "
      + as_printable(why.substr(0, why.find('\n')), limits::label_bytes));
}

std::string to_json(const pb::TypedMessage& message) {
  return json_of(message.data(), new_message(message.type()).get());
}

rejection reply_as_json(pb::TypedMessage& reply) {
  constexpr size_t max_bytes = 8 * limits::message_bytes;
  auto text = reply.type().empty() ? "{}" : to_json(reply);
  if (text.empty())
    return reject::invalid_argument("reply", "has no form in JSON");
  if (text.size() > max_bytes)
    return reject::too_large("a reply in JSON", max_bytes);
  reply.set_data(std::move(text));
  return std::nullopt;
}

pb::EntityDump dump_entity(const std::string& id, const stored_entity& stored,
                           const protobuf::Message& state) {
  pb::EntityDump dump;
  dump.set_id(id);
  dump_value(stored.state.value_or(""), message_ptr{state.New()}, dump);
  std::vector<pb::StoredTimer> values;
  for (const auto& [name, timer] : stored.timers) {
    auto& value = values.emplace_back();
    ALTHING_CHECK(value.ParseFromString(timer.value));
    auto& added = *dump.add_timers();
    added.set_name(name);
    added.set_due_us(timer.due_us);
    added.set_period_us(value.period_us());
    added.set_type(value.message().type());
    dump_value(value.message().data(), new_message(added.type()), added);
  }
  if (dump.ByteSizeLong() <= limits::turn_bytes)
    return dump;
  // Only in binary is it sure to fit into the request that imports it.
  dump.clear_json();
  dump.set_binary(stored.state.value_or(""));
  auto value = values.begin();
  for (auto& timer : *dump.mutable_timers()) {
    timer.clear_json();
    timer.set_binary((value++)->message().data());
  }
  return dump;
}

void import_dump(const pb::EntityDump& dump, protobuf::Message& state,
                 turn& into) {
  std::string bytes;
  if (auto refused = import_value("state", dump, state, bytes))
    into.reject(std::move(*refused));
  into.replace(std::move(bytes));
  for (const auto& timer : dump.timers()) {
    pb::StoredTimer value;
    value.set_period_us(timer.period_us());
    value.mutable_message()->set_type(timer.type());
    auto& data = *value.mutable_message()->mutable_data();
    auto parsed = new_message(timer.type());
    if (!parsed && timer.has_binary())
      data = timer.binary();
    else if (!parsed)
      into.reject(reject::invalid_argument(
        "timers", "have a message that this host does not know: "
                    + as_printable(timer.type(), limits::label_bytes)));
    else if (auto refused = import_value("timers", timer, *parsed, data))
      into.reject(std::move(*refused));
    into.put_timer(timer.name(), value, timer.due_us());
  }
}

} // namespace althing::detail
