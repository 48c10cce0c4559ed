#pragma once

// What all journals answer alike.

#include "althing/detail/rejections.hpp"

namespace althing::detail {

inline pb::Error deposed() {
  return reject::with(errc::not_leader, "the producer token is not current");
}

inline pb::Error no_such_voter(const std::string& name) {
  return reject::with(errc::not_found, name + " is no voter");
}

/// The name is empty if any successor would have done.
inline pb::Error out_of_reach(const std::string& name) {
  return reject::no_server_available(name, name.empty()
                                             ? "no other voter is within reach"
                                             : name + " is out of reach");
}

inline pb::Error succession_failed() {
  return reject::no_server_available({},
                                     "the successor did not take over in time");
}

} // namespace althing::detail
