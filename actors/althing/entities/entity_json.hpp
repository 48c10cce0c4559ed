#pragma once

// Applications' messages in Protobuf's JSON. Only a host knows their types, so
// it converts for the nodes that pass requests on.

#include "althing/entities/turn.hpp"

namespace althing::detail {

/// An empty text is an empty message. `field` is named in the error.
rejection from_json(std::string_view field, const std::string& text,
                    google::protobuf::Message& to);

/// Empty if this process cannot parse the message.
std::string to_json(const pb::TypedMessage& message);

/// Turns a reply's bytes into JSON.
rejection reply_as_json(pb::TypedMessage& reply);

/// `state` is an instance of the state's type.
pb::EntityDump dump_entity(const std::string& id, const stored_entity& stored,
                           const google::protobuf::Message& state);

/// Has the turn replace its entity with the dump.
void import_dump(const pb::EntityDump& dump, google::protobuf::Message& state,
                 turn& into);

} // namespace althing::detail
