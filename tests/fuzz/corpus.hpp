#pragma once

#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

namespace althing::detail::fuzz {

inline std::string read_whole(const std::filesystem::path& path) {
  std::ifstream file;
  file.exceptions(std::ios::failbit);
  file.open(path, std::ios::binary);
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return bytes.str();
}

/// The inputs that are checked in for a target, by path.
inline std::map<std::string, std::string> corpus_of(const std::string& target) {
  std::map<std::string, std::string> inputs;
  for (const auto& file :
       std::filesystem::directory_iterator{ALTHING_FUZZ_CORPUS "/" + target})
    inputs[file.path().string()] = read_whole(file.path());
  return inputs;
}

} // namespace althing::detail::fuzz
