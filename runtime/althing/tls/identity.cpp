#include "althing/tls/identity.hpp"

#include "althing/detail/names.hpp"
#include "althing/limits.hpp"
#include "althing/tls/openssl.hpp"

namespace althing::detail::tls {

namespace {

/// Empty unless the subject has the field exactly once.
std::string only_field(const X509_NAME* subject, int field) {
  auto at = X509_NAME_get_index_by_NID(subject, field, -1);
  if (at < 0 || X509_NAME_get_index_by_NID(subject, field, at) >= 0)
    return {};
  unsigned char* text = nullptr;
  auto length = ASN1_STRING_to_UTF8(
    &text, X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, at)));
  std::string result{text, text + std::max(length, 0)};
  OPENSSL_free(text);
  return result;
}

} // namespace

std::string_view name_of(holder_kind kind) {
  if (kind == holder_kind::node)
    return "node";
  return kind == holder_kind::admin ? "admin" : "client";
}

std::string identity::text() const {
  return "the " + std::string{name_of(kind)} + " "
         + as_printable(name, limits::name_bytes);
}

identity identity_in(const X509* certificate) {
  const auto* subject = X509_get_subject_name(certificate);
  identity result{holder_kind::client, only_field(subject, NID_commonName)};
  auto unit = only_field(subject, NID_organizationalUnitName);
  for (auto kind : {holder_kind::admin, holder_kind::node})
    if (unit == name_of(kind))
      result.kind = kind;
  if (std::tm end{};
      ASN1_TIME_to_tm(X509_get0_notAfter(certificate), &end) == 1)
    result.expires_at = ::timegm(&end);
  return result;
}

} // namespace althing::detail::tls
