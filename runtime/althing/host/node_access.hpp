#pragma once

#include "althing/host/assembly.hpp"
#include "althing/node.hpp"

namespace althing::detail {

/// For the components that are built on a node.
struct node_access {
  static node wrap(assembly::pointer parts) {
    return node{std::move(parts)};
  }

  static const assembly::pointer& parts_of(const node& running) {
    return running.parts_;
  }
};

} // namespace althing::detail
