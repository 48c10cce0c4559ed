#include "althing/http/process_metrics.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include <sys/resource.h>
#include <unistd.h>

namespace althing::detail::http {

namespace {

/// By their numbers in proc(5). Empty if they cannot be read.
std::vector<double> process_stat() {
  std::string line;
  std::getline(std::ifstream{"/proc/self/stat"}, line);
  // The program's name may hold anything, and the state is a letter.
  auto name_end = line.rfind(") ");
  if (name_end == std::string::npos)
    return {};
  std::istringstream rest{line.substr(name_end + 3)};
  std::vector<double> fields(25);
  for (size_t number = 4; number < fields.size(); ++number)
    rest >> fields[number];
  return fields;
}

/// Since 1970; 0 if it cannot be read.
double boot_seconds() {
  std::ifstream stat{"/proc/stat"};
  double seconds = 0;
  for (std::string word; stat >> word;)
    if (word == "btime" && stat >> seconds)
      break;
  return seconds;
}

} // namespace

std::string process_metrics() {
  std::string text;
  auto add = [&text](std::string_view name, std::string_view help, auto value) {
    text += fmt::format(
      "# HELP process_{0} {1}\n# TYPE process_{0} {2}\nprocess_{0} {3}\n", name,
      help, name.ends_with("_total") ? "counter" : "gauge", value);
  };
  if (auto stat = process_stat(); !stat.empty()) {
    auto tick = static_cast<double>(::sysconf(_SC_CLK_TCK));
    add("cpu_seconds_total", "The CPU time in user and system mode.",
        (stat[14] + stat[15]) / tick);
    add("threads", "The threads of the process.", stat[20]);
    add("start_time_seconds", "When the process started, since 1970.",
        boot_seconds() + stat[22] / tick);
    add("virtual_memory_bytes", "The size of the address space.", stat[23]);
    add("resident_memory_bytes", "The size of the resident set.",
        stat[24] * static_cast<double>(::sysconf(_SC_PAGESIZE)));
  }
  std::error_code failure;
  std::filesystem::directory_iterator each{"/proc/self/fd", failure};
  size_t open = 0;
  for (; !failure && each != end(each); each.increment(failure))
    ++open;
  // One of them is the listing's own.
  if (!failure)
    add("open_fds", "The open file descriptors.", open - 1);
  if (rlimit limit{}; ::getrlimit(RLIMIT_NOFILE, &limit) == 0)
    add("max_fds", "The limit on those.", limit.rlim_cur);
  return text;
}

} // namespace althing::detail::http
