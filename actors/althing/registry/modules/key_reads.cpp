#include "althing/registry/modules/key_reads.hpp"

#include "althing/detail/names.hpp"
#include "althing/detail/rejections.hpp"
#include "althing/registry/state/page_budget.hpp"

#include <fmt/core.h>

namespace althing::detail {

void read_key(const key_store& keys, const std::string& key, pb::Reply& reply) {
  if (auto found = keys.find(key))
    found->copy_to(*reply.add_entries());
  else
    *reply.mutable_error()
      = reject::with(errc::not_found, fmt::format("{} does not exist", key));
}

void read_revision(const key_store& keys, const std::string& key,
                   pb::Reply& reply) {
  if (auto found = keys.find(key))
    reply.add_entries()->set_revision(found->revision.value);
}

void read_children(const key_store& keys, const pb::Page& page,
                   pb::Reply& reply) {
  page_budget budget{page};
  for (auto child = keys.next_child(page.key(), page.after()); child;
       child = keys.next_child(page.key(), *child)) {
    if (page.key() == "/" && *child == reserved_key.substr(1))
      continue;
    if (!budget.take(child->size(), reply))
      return;
    reply.add_children(*child);
  }
}

void read_tree(const key_store& keys, const pb::Page& page, pb::Reply& reply) {
  page_budget budget{page};
  keys.visit_tree(page.key(), page.after(), [&](const record_ptr& found) {
    if (!budget.take(found->weight(), reply))
      return false;
    found->copy_to(*reply.add_entries());
    return true;
  });
}

} // namespace althing::detail
