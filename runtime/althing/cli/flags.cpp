#include "althing/cli/flags.hpp"

#include "althing/cli/settings.hpp"

namespace althing::detail::cli {

void add_tls_flags(CLI::App& to, tls_options& files) {
  auto add = [&to](const std::string& flag, const std::string& help,
                   std::string& path) {
    add_text(to, flag, "FILE", help,
             [&path](const auto& text) { path = text; });
  };
  add("--tls-ca", "The authority that signs all certificates", files.ca);
  add("--tls-cert", "The certificate to show", files.cert);
  add("--tls-key", "Its private key", files.key);
}

void add_config_flag(CLI::App& to) {
  to.add_option("--config",
                "TOML, for what no flag or ALTHING_* variable gives")
    ->type_name("FILE");
}

void apply_settings(CLI::App& app, CLI::App& command) {
  // A flag counts before the command's name as well as after it.
  auto given = [&](const std::string& flag) -> const CLI::Option* {
    for (const auto* place : {&command, &app})
      if (const auto* option = place->get_option_no_throw(flag);
          option != nullptr && option->count() > 0)
        return option;
    return nullptr;
  };
  const auto* file = given("--config");
  for (const auto& [name, value] :
       read_settings(file != nullptr ? file->as<std::string>() : "")) {
    auto flag = "--" + name;
    auto* option = command.get_option_no_throw(flag);
    if (option == nullptr || given(flag) != nullptr || value.texts.empty())
      continue;
    auto refuse = [&flag, &source = value.source](std::string line) {
      throw command_error{exit_status::bad_usage,
                          line.starts_with(flag)
                            ? line.replace(0, flag.size(), source)
                            : line.insert(0, source + ": ")};
    };
    try {
      option->add_result(value.texts)->run_callback();
    } catch (const CLI::Error& failure) {
      refuse(failure.what());
    } catch (const command_error& failure) {
      refuse(failure.what());
    }
  }
}

} // namespace althing::detail::cli
