#pragma once

#include "althing/entity_definition.hpp"
#include "althing/sharded.hpp"

#include <variant>

namespace althing::detail {

struct sharded_definition {
  std::string name;
  sharded_options options;
  sharded_factory factory;
};

/// What an application hands to its node's sharding actor.
struct type_declaration {
  std::variant<entity_definition, sharded_definition> definition;
};

} // namespace althing::detail
