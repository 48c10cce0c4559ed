// A certificate in DER, as any authority might have issued it. Its signature is
// not checked, since only the reading of its holder is under test.

#include "althing/detail/rights_keys.hpp"
#include "althing/tls/identity.hpp"
#include "althing/tls/openssl.hpp"

#include "require.hpp"
#include "targets.hpp"

namespace althing::detail::fuzz {

namespace {

/// Also in ASN.1's strings of two or four bytes for each letter.
bool spells(std::string_view input, std::string_view word) {
  std::string narrow{input};
  std::erase(narrow, '\0');
  return narrow.find(word) != std::string::npos;
}

} // namespace

bool certificates(std::string_view input) {
  const auto* bytes = reinterpret_cast<const unsigned char*>(input.data());
  tls::owned<X509> leaf{
    d2i_X509(nullptr, &bytes, static_cast<long>(input.size()))};
  if (!leaf) {
    ERR_clear_error();
    return false;
  }
  auto holder = tls::identity_in(leaf.get());
  ERR_clear_error();
  require(holder.kind == tls::holder_kind::client
            || spells(input, name_of(holder.kind)),
          "only a certificate that says so is an admin's or a node's");
  require(holder.name.empty() || !check_caller_name(holder.name),
          "a name is one that rights can be granted to");
  require(is_printable(holder.text() + holder.missing_field()),
          "a refusal is printable");
  require(!holder.is_node("n1")
            || (holder.kind == tls::holder_kind::node
                && (spells(input, "n1") || holder.name == "*"
                    || holder.name == "n*")),
          "a certificate serves only the nodes that it names");
  return true;
}

} // namespace althing::detail::fuzz
