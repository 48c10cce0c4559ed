#pragma once

#include "althing/detail/rejections.hpp"

// The part of validation that concerns entities and sharded actors.

namespace althing::detail {

rejection check_entity_type_name(std::string_view name);

rejection check_entity_id(std::string_view id);

rejection check_timer_name(std::string_view name);

/// Also drops what only the registry fills in.
rejection check_entity_type(pb::EntityType& type);

rejection check_entity_request(const pb::EntityRequest& request);

rejection check_commits(const pb::CommitShards& request);

/// For a job or a name, which it brings into canonical form.
rejection check_send(pb::Send& send);

rejection check_send_to_shard(const pb::Send& send);

/// It asks for a page of entities or of parked messages.
inline bool has_page(const pb::EntityRequest& request) {
  return request.has_list() || request.has_parked();
}

/// It changes something, and so must take effect once.
inline bool has_effect(const pb::EntityRequest& request) {
  return !request.has_show() && !has_page(request) && !request.has_rows()
         && !request.has_count() && !request.has_adopt();
}

} // namespace althing::detail
