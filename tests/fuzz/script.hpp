#pragma once

#include "script.pb.h"

#include <google/protobuf/message.h>

#include <memory>
#include <string_view>

namespace althing::detail::fuzz {

using reflected = std::unique_ptr<google::protobuf::Message>;

/// The generated classes lack reflection, so this reads the schemas at run
/// time. Fields that hold a serialized message get that message's type, which
/// is the same on the wire. Null if the text is no message of that type.
reflected parse_text(const std::string& type, std::string_view text);

template <class Script>
bool parse_script(std::string_view text, Script& script) {
  auto parsed = parse_text(script.GetTypeName(), text);
  return parsed && script.ParseFromString(parsed->SerializeAsString());
}

using flip_list = google::protobuf::RepeatedPtrField<script::Flip>;

std::string flipped(std::string bytes, const flip_list& flips);

} // namespace althing::detail::fuzz
