#include "althing/http/job_spec.hpp"

namespace althing::detail::http {

namespace {

void read_labels(const json& labels, pb::JobSpec& spec) {
  if (!labels.is_object())
    refuse("labels", "must be an object of strings");
  std::map<std::string, std::string> sorted;
  for (const auto& item : labels.items()) {
    if (!item.value().is_string())
      refuse("labels." + item.key(), "must be a string");
    sorted[item.key()] = item.value().get<std::string>();
  }
  for (const auto& [key, value] : sorted) {
    auto& label = *spec.add_labels();
    label.set_key(key);
    label.set_value(value);
  }
}

void read_config(const json& config, pb::JobSpec& spec) {
  spec.set_config_is_json(!config.is_string());
  // With its keys sorted, so that their order cannot restart the instances.
  spec.set_config(config.is_string() ? config.get<std::string>()
                                     : nlohmann::json(config).dump());
}

} // namespace

void read_version(parameters& given, pb::ChangeJob& change) {
  if (auto version = given.number("version"))
    change.set_version(*version);
}

void read_job_spec(parameters& given, pb::ChangeJob& change) {
  read_version(given, change);
  auto& spec = *change.mutable_put();
  spec.set_type(given.text("type").value_or(""));
  auto instances = given.number("instances");
  spec.set_every_member(given.flag("every_member").value_or(false));
  if (instances && spec.every_member())
    refuse("instances", "cannot be combined with every_member");
  spec.set_instances(spec.every_member() ? 0 : instances.value_or(1));
  if (auto labels = given.any("labels"))
    read_labels(*labels, spec);
  if (auto config = given.any("config"))
    read_config(*config, spec);
  spec.set_stopped(given.flag("stopped").value_or(false));
  spec.set_early_takeover(given.flag("early_takeover").value_or(false));
}

} // namespace althing::detail::http
