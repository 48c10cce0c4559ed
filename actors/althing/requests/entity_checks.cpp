#include "althing/requests/entity_checks.hpp"

#include "althing/detail/entity_keys.hpp"
#include "althing/limits.hpp"
#include "althing/requests/job_checks.hpp"

namespace althing::detail {

namespace {

rejection check_text(std::string_view field, std::string_view text,
                     size_t max_bytes) {
  if (text.empty() || text.size() > max_bytes || !is_utf8(text))
    return reject::invalid_argument(
      field, "must be 1 to " + std::to_string(max_bytes) + " bytes of UTF-8");
  return std::nullopt;
}

rejection check_entity_call(const pb::EntityRequest::Call& call) {
  // JSON is longer than the message that it stands for. Its owner checks that.
  if (call.body().size() > (call.json() ? 2 : 1) * limits::message_bytes)
    return reject::too_large("a message", limits::message_bytes);
  if (call.has_idempotency_key() && call.idempotency_key().empty())
    return reject::invalid_argument("Idempotency-Key", "must not be empty");
  if (call.idempotency_key().size() > limits::idempotency_key_bytes)
    return reject::too_large("an Idempotency-Key",
                             limits::idempotency_key_bytes);
  return check_text("message", call.message(), limits::key_bytes);
}

rejection check_parked_id(std::string_view field, std::string_view id) {
  if (!parse_message_name(id))
    return reject::invalid_argument(field, "must be a parked message's id");
  return std::nullopt;
}

rejection check_entity_page(const pb::EntityRequest::Page& page) {
  if (page.limit() == 0)
    return reject::invalid_argument("limit", "must be at least 1");
  if (page.limit() > limits::page_entries)
    return reject::too_large("a page", limits::page_entries, "entries");
  if (!page.after().empty())
    return check_text("after", page.after(), limits::entity_id_bytes);
  return std::nullopt;
}

rejection check_sent_payload(const pb::Payload& payload) {
  if (payload.data().size() > limits::message_bytes)
    return reject::too_large("a message", limits::message_bytes);
  return std::nullopt;
}

} // namespace

rejection check_entity_type_name(std::string_view name) {
  if (auto rule = check_node_name(name))
    return reject::invalid_argument("type", *rule);
  return std::nullopt;
}

rejection check_entity_id(std::string_view id) {
  return check_text("id", id, limits::entity_id_bytes);
}

rejection check_timer_name(std::string_view name) {
  return check_text("timer", name, limits::timer_name_bytes);
}

rejection check_entity_type(pb::EntityType& type) {
  type.clear_id();
  type.clear_shards();
  if (type.shard_count() == 0 || type.shard_count() > limits::shards)
    return reject::invalid_argument(
      "shards", "must be from 1 to " + std::to_string(limits::shards));
  if (type.store() != journal_store_name && type.store() != no_store_name)
    return reject::invalid_argument("store", "is unknown to this node");
  if (type.idempotency_ms() > static_cast<uint64_t>(limits::max_wait.count()))
    return reject::invalid_argument("idempotency_lifetime",
                                    "must be at most a year");
  return check_entity_type_name(type.name());
}

rejection check_entity_request(const pb::EntityRequest& request) {
  if (auto refused = check_entity_type_name(request.type()))
    return refused;
  switch (request.action_case()) {
    case pb::EntityRequest::kCall:
      if (auto refused = check_entity_id(request.id()))
        return refused;
      return check_entity_call(request.call());
    case pb::EntityRequest::kImport:
    case pb::EntityRequest::kShow:
      return check_entity_id(request.id());
    case pb::EntityRequest::kRetryParked:
    case pb::EntityRequest::kDropParked:
      return check_parked_id("id", request.id());
    case pb::EntityRequest::kList:
      return check_entity_page(request.list());
    case pb::EntityRequest::kParked:
      if (const auto& after = request.parked().after(); !after.empty())
        if (auto refused = check_parked_id("after", after))
          return refused;
      return check_entity_page(request.parked());
    case pb::EntityRequest::ACTION_NOT_SET:
      break;
  }
  return reject::invalid_argument("operation", "is unknown to this node");
}

rejection check_commits(const pb::CommitShards& request) {
  for (const auto& commit : request.commits())
    for (const auto& row : commit.rows())
      if (row.key().empty() || row.key().size() > limits::key_bytes)
        return reject::invalid_argument("key", "must be 1 to 1,024 bytes");
  return std::nullopt;
}

rejection check_send(pb::Send& send) {
  if (auto refused = check_sent_payload(send.payload()))
    return refused;
  return send.has_name() ? check_actor_name(*send.mutable_name())
                         : check_job(*send.mutable_job());
}

rejection check_send_to_shard(const pb::Send& send) {
  if (auto refused = check_sent_payload(send.payload()))
    return refused;
  if (auto refused = check_entity_type_name(send.type()))
    return refused;
  return check_entity_id(send.id());
}

} // namespace althing::detail
