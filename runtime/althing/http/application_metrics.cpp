#include "althing/http/application_metrics.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

namespace althing::detail::http {

namespace {

/// One name's series, by their labels. Those that differ only in what
/// Prometheus cannot spell are added up.
struct metric_family {
  metric_kind kind = metric_kind::counter;
  std::map<std::string, std::vector<const metric_cell*>> series{};
};

std::string spelled(std::string name) {
  std::ranges::replace_if(
    name,
    [](char x) { return !absl::ascii_isalnum(static_cast<unsigned char>(x)); },
    '_');
  return name;
}

bool starts_with_letter(const std::string& name) {
  return absl::ascii_isalpha(static_cast<unsigned char>(name.front()));
}

std::string family_name(const live_series& of) {
  auto name = spelled(of.name);
  if (!starts_with_letter(name) || (name + '_').starts_with("althing_")
      || (name + '_').starts_with("process_"))
    name.insert(0, "app_");
  if (of.kind == metric_kind::counter && !name.ends_with("_total"))
    name += "_total";
  return name;
}

/// Each is followed by a comma.
std::string labels_of(const live_series& of) {
  std::map<std::string, std::string> labels;
  if (!of.job.empty())
    labels["job"] = of.job;
  if (of.instance)
    labels["index"] = std::to_string(*of.instance);
  for (const auto& [key, value] : of.tags) {
    auto name = spelled(key);
    while (!starts_with_letter(name) || name == "job" || name == "index"
           || name == "le" || labels.contains(name))
      name.insert(0, "tag_");
    labels[name] = value;
  }
  std::string text;
  for (const auto& [name, value] : labels)
    // To Prometheus, an empty label is none.
    if (!value.empty())
      text += fmt::format(
        R"({}="{}",)", name,
        absl::StrReplaceAll(
          value, {{R"(\)", R"(\\)"}, {R"(")", R"(\")"}, {"\n", R"(\n)"}}));
  return text;
}

template <class Number>
void add_sample(std::string& to, const std::string& name,
                std::string_view labels, Number value) {
  if (labels.ends_with(','))
    labels.remove_suffix(1);
  to += labels.empty() ? fmt::format("{} {}\n", name, value)
                       : fmt::format("{}{{{}}} {}\n", name, labels, value);
}

void add_series(std::string& to, const std::string& name, metric_kind kind,
                const std::string& labels,
                const std::vector<const metric_cell*>& cells) {
  const auto& bounds = cells.front()->bounds;
  std::vector<uint64_t> buckets(cells.front()->buckets.size());
  uint64_t count = 0;
  double level = 0;
  for (const auto* cell : cells) {
    if (cell->bounds != bounds)
      continue;
    count += cell->count;
    level += cell->level;
    for (size_t at = 0; at < buckets.size(); ++at)
      buckets[at] += cell->buckets[at];
  }
  for (size_t at = 0; at < buckets.size(); ++at)
    add_sample(to, name + "_bucket",
               at < bounds.size()
                 ? fmt::format(R"({}le="{}")", labels, bounds[at])
                 : labels + R"(le="+Inf")",
               count += buckets[at]);
  // Prometheus takes no sign on a NaN.
  if (std::isnan(level))
    level = std::fabs(level);
  auto is_histogram = kind == metric_kind::histogram;
  if (kind != metric_kind::counter)
    add_sample(to, is_histogram ? name + "_sum" : name, labels, level);
  if (kind != metric_kind::gauge)
    add_sample(to, is_histogram ? name + "_count" : name, labels, count);
}

} // namespace

std::string application_metrics(const std::vector<live_series>& all) {
  std::map<std::string, metric_family> families;
  for (const auto& each : all) {
    // The node's own series have it.
    if (each.name == turns_metric)
      continue;
    auto name = family_name(each);
    // A name has one kind, so any other gets a name of its own.
    while (
      families.try_emplace(name, metric_family{each.kind}).first->second.kind
      != each.kind)
      name += '_';
    families.at(name).series[labels_of(each)].push_back(each.cell.get());
  }
  std::string text;
  for (auto at = families.begin(); at != families.end(); ++at) {
    const auto& [name, family] = *at;
    // The samples of a histogram have those names.
    if (family.kind == metric_kind::histogram)
      for (const auto* suffix : {"_bucket", "_sum", "_count"})
        if (auto other = families.extract(name + suffix)) {
          while (families.contains(other.key() += '_'))
            continue;
          families.insert(std::move(other));
        }
    constexpr std::array kinds{"counter", "gauge", "histogram"};
    text += fmt::format("# HELP {0} Recorded by the application.\n"
                        "# TYPE {0} {1}\n",
                        name, kinds.at(static_cast<size_t>(family.kind)));
    for (const auto& [labels, cells] : family.series)
      add_series(text, name, family.kind, labels, cells);
  }
  return text;
}

} // namespace althing::detail::http
