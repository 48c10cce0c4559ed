#pragma once

#include "althing/entities/entity_store.hpp"
#include "althing/node/node_context.hpp"
#include "althing/requests/caller.hpp"

namespace althing::detail {

/// Keeps entities in the registry's state machine. Its rules are in
/// `registry/modules/row_rules.cpp`.
class journal_store : public entity_store {
public:
  journal_store(const node_context& node, caller& registry)
    : node_(node), registry_(registry) {
  }

  void commit(pb::CommitShards commits, handler then) override;
  void load(pb::ReadShards reads, handler then) override;
  void confirm(pb::ReadShards reads, handler then) override;

private:
  struct operation {
    /// For a retry. Bytes cost far less to keep than a copy of the request.
    std::string request;
    handler then;
    bool is_stale = false;
  };

  void begin(pb::Request request, handler then);
  void send(pb::Request request, const std::shared_ptr<operation>& pending);
  void on_reply(const std::shared_ptr<operation>& pending, pb::Reply& reply);

  const node_context& node_;
  caller& registry_;
  instant quiet_until_;
};

} // namespace althing::detail
