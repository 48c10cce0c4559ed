#pragma once

// The JSON of entities. An application's message comes from its host as text,
// and goes into an answer as it is: it may be far larger than `json` copes
// with.

#include "althing/http/json.hpp"

namespace althing::detail::http {

/// Checks a call's body strictly, which Protobuf's parser does not. Throws a
/// `bad_input`.
std::string checked_body(std::string text);

/// One line of an export.
std::string dump_line(const pb::EntityDump& dump);

/// The reverse. The id is empty if there is none. Throws a `bad_input`.
pb::EntityDump parse_dump(std::string_view text, std::string_view field);

json type_json(const pb::EntityTypeStatus& status);

/// What a request about entities gives, as one line. Of the request it needs
/// only what `outline_of_entity_request` keeps.
std::string entity_result_line(const pb::Request& request,
                               const pb::Reply& reply);

/// Without its bodies.
pb::Request outline_of_entity_request(const pb::Request& request);

} // namespace althing::detail::http
