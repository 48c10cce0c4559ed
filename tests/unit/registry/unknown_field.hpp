#pragma once

#include <string>

namespace althing::detail {

/// Field 199, with the number 1: what a later release might send.
inline const std::string unknown_field{"\xB8\x0C\x01"};

template <class Message>
void add_unknown_field(Message& message) {
  message.MergeFromString(unknown_field);
}

} // namespace althing::detail
