#include "althing/registry/state/record.hpp"

#include "althing/registry/state/digest.hpp"

#include <algorithm>
#include <new>

namespace althing::detail {

record::record(std::string_view key, std::string_view value,
               althing::revision at, session_id owned_by)
  : revision(at), owner(owned_by), key_size_(static_cast<uint32_t>(key.size())),
    value_size_(static_cast<uint32_t>(value.size())) {
  auto* bytes = reinterpret_cast<char*>(this + 1);
  std::copy(value.begin(), value.end(),
            std::copy(key.begin(), key.end(), bytes));
  hash_ = static_cast<uint32_t>(
    digest({digest(std::string_view{bytes, key.size() + value.size()}),
            key.size(), at.value, owned_by.value}));
}

void record::copy_to(pb::Entry& entry) const {
  entry.mutable_key()->assign(key());
  entry.mutable_value()->assign(value());
  entry.set_revision(revision.value);
  entry.set_owner(owner.value);
}

record_ptr::record_ptr(std::string_view key, std::string_view value,
                       revision at, session_id owner)
  : record_(new (::operator new(sizeof(record) + key.size() + value.size()))
              record{key, value, at, owner}) {
}

void record_ptr::destroy(record* unused) {
  static_assert(std::is_trivially_destructible_v<record>);
  ::operator delete(unused);
}

} // namespace althing::detail
