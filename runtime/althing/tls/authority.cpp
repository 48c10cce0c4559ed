#include "althing/tls/authority.hpp"

#include "althing/detail/check.hpp"
#include "althing/tls/openssl.hpp"

#include <fmt/format.h>

#include <arpa/inet.h>
#include <openssl/rand.h>

namespace althing::detail::tls {

namespace {

/// For hosts whose clocks are behind.
constexpr long backdating_seconds = 3'600;

void require(bool has_worked) {
  if (!has_worked)
    throw fatal_error{"cannot make a certificate: " + take_error()};
}

uint64_t random_number() {
  uint64_t number = 0;
  require(RAND_bytes(reinterpret_cast<unsigned char*>(&number), sizeof(number))
          == 1);
  return number;
}

std::string alternative_names(const std::vector<std::string>& hosts) {
  std::vector<std::string> names;
  for (const auto& host : hosts) {
    in6_addr ignored{};
    auto is_address = ::inet_pton(AF_INET, host.c_str(), &ignored) == 1
                      || ::inet_pton(AF_INET6, host.c_str(), &ignored) == 1;
    names.push_back((is_address ? "IP:" : "DNS:") + host);
  }
  return fmt::format("{}", fmt::join(names, ","));
}

class draft {
public:
  /// Without an issuer, it is its own.
  draft(std::string_view unit, const std::string& name,
        std::chrono::seconds lifetime, X509* issuer)
    : key_(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256")),
      certificate_(X509_new()),
      issuer_(issuer != nullptr ? issuer : certificate_.get()) {
    auto* own = certificate_.get();
    require(
      key_ && own != nullptr && X509_set_version(own, X509_VERSION_3) == 1
      && ASN1_INTEGER_set_uint64(X509_get_serialNumber(own), random_number())
           == 1
      && X509_gmtime_adj(X509_getm_notBefore(own), -backdating_seconds)
           != nullptr
      && X509_gmtime_adj(X509_getm_notAfter(own), lifetime.count()) != nullptr
      && X509_set_pubkey(own, key_.get()) == 1);
    add_field(NID_organizationalUnitName, std::string{unit});
    add_field(NID_commonName, name);
    require(X509_set_issuer_name(own, X509_get_subject_name(issuer_)) == 1);
    extend(NID_subject_key_identifier, "hash");
    extend(NID_authority_key_identifier, "keyid");
  }

  void extend(int kind, const std::string& value) {
    X509V3_CTX context{};
    X509V3_set_ctx(&context, issuer_, certificate_.get(), nullptr, nullptr, 0);
    owned<X509_EXTENSION> extension{
      X509V3_EXT_nconf_nid(nullptr, &context, kind, value.c_str())};
    require(extension
            && X509_add_ext(certificate_.get(), extension.get(), -1) == 1);
  }

  key_pair sign(EVP_PKEY* issuer_key) {
    owned<BIO> certificate{BIO_new(BIO_s_mem())};
    owned<BIO> key{BIO_new(BIO_s_mem())};
    require(X509_sign(certificate_.get(),
                      issuer_key != nullptr ? issuer_key : key_.get(),
                      EVP_sha256())
              > 0
            && PEM_write_bio_X509(certificate.get(), certificate_.get()) == 1
            && PEM_write_bio_PrivateKey(key.get(), key_.get(), nullptr, nullptr,
                                        0, nullptr, nullptr)
                 == 1);
    return {drain(certificate.get()), drain(key.get())};
  }

private:
  void add_field(int kind, const std::string& text) {
    require(X509_NAME_add_entry_by_NID(
              X509_get_subject_name(certificate_.get()), kind, MBSTRING_UTF8,
              reinterpret_cast<const unsigned char*>(text.c_str()), -1, -1, 0)
            == 1);
  }

  owned<EVP_PKEY> key_;
  owned<X509> certificate_;
  X509* issuer_;
};

} // namespace

key_pair make_authority(std::chrono::seconds lifetime) {
  // A name of its own, so that one file can hold an old and a new authority.
  draft made{"authority", fmt::format("Althing {:016x}", random_number()),
             lifetime, nullptr};
  made.extend(NID_basic_constraints, "critical,CA:TRUE,pathlen:0");
  made.extend(NID_key_usage, "critical,keyCertSign,cRLSign");
  return made.sign(nullptr);
}

key_pair issue(const key_pair& authority, const certificate_order& order) {
  owned<X509> issuer{PEM_read_bio_X509(reader_of(authority.certificate).get(),
                                       nullptr, no_password, nullptr)};
  owned<EVP_PKEY> key{PEM_read_bio_PrivateKey(reader_of(authority.key).get(),
                                              nullptr, no_password, nullptr)};
  if (!issuer || !key || X509_check_private_key(issuer.get(), key.get()) != 1)
    throw fatal_error{"cannot use the authority's certificate and key: "
                      + take_error()};
  if (identity_in(issuer.get()).has_expired())
    throw fatal_error{"the authority's certificate has expired"};
  draft made{name_of(order.kind), order.name, order.lifetime, issuer.get()};
  made.extend(NID_basic_constraints, "critical,CA:FALSE");
  made.extend(NID_key_usage, "critical,digitalSignature");
  made.extend(NID_ext_key_usage, order.kind == holder_kind::node
                                   ? "serverAuth,clientAuth"
                                   : "clientAuth");
  if (!order.hosts.empty())
    made.extend(NID_subject_alt_name, alternative_names(order.hosts));
  return made.sign(key.get());
}

} // namespace althing::detail::tls
