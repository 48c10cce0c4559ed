#pragma once

#include "althing/node/logger.hpp"
#include "althing/tls/identity.hpp"
#include "althing/tls_options.hpp"

#include <array>
#include <chrono>
#include <memory>
#include <mutex>

namespace althing::detail::tls {

/// Throws a `fatal_error` that names the file.
std::string read_pem_file(const std::string& path);

/// One node's or client's certificate, key and authorities, as their files have
/// them now. Any thread may use it.
class credentials {
public:
  /// With a `node` name, the certificate must be valid, and be that node's.
  /// Throws a `fatal_error` that names the file.
  credentials(tls_options files, std::string node,
              std::shared_ptr<const logger> log);

  /// For a new connection: TLS 1.3, on which both sides prove themselves. Files
  /// that have changed count at once, unless they are unusable.
  std::shared_ptr<SSL_CTX> context();

  identity own();

private:
  using contents = std::array<std::string, 3>;

  contents read_files() const;
  void load(const contents& files);
  void refresh();

  tls_options files_;
  std::string node_;
  std::shared_ptr<const logger> log_;
  std::mutex mutex_;
  contents loaded_;
  std::shared_ptr<SSL_CTX> context_;
  identity own_;
  std::chrono::steady_clock::time_point check_at_;
  std::string complaint_;
};

} // namespace althing::detail::tls
