#pragma once

#include "althing/detail/rejections.hpp"
#include "althing/node_options.hpp"

namespace althing::detail {

/// An `invalid_argument` whose field is the option's name.
rejection check_options(const node_options& options);

/// Where others reach the node.
const std::string& configured_address(const node_options& options);

/// For addresses that others must be able to connect to.
rejection check_endpoints(std::string_view field,
                          const std::vector<std::string>& endpoints);

} // namespace althing::detail
