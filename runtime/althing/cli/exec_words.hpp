#pragma once

#include <algorithm>
#include <string>
#include <vector>

namespace althing::detail::cli {

/// For `exec`: ends with a null pointer.
inline std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  std::transform(texts.begin(), texts.end(), pointers.begin(),
                 [](std::string& text) { return text.data(); });
  return pointers;
}

} // namespace althing::detail::cli
