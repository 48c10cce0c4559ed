#pragma once

#include "althing/registry/state/key_store.hpp"

namespace althing::detail {

void read_key(const key_store& keys, const std::string& key, pb::Reply& reply);

/// A key that is absent is no error.
void read_revision(const key_store& keys, const std::string& key,
                   pb::Reply& reply);

void read_children(const key_store& keys, const pb::Page& page,
                   pb::Reply& reply);

void read_tree(const key_store& keys, const pb::Page& page, pb::Reply& reply);

} // namespace althing::detail
