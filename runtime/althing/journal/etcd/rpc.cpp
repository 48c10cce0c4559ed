#include "althing/journal/etcd/rpc.hpp"

#include "althing/detail/check.hpp"

namespace althing::detail::etcd {

std::unique_ptr<rpc> make_rpc(const etcd_options& options) {
  if (&althing_etcd_component == nullptr)
    throw fatal_error{"this program was built without the etcd journal: link "
                      "althing::etcd, from a build with ALTHING_ETCD=ON"};
  std::unique_ptr<rpc> result;
  althing_etcd_component(options, result);
  return result;
}

} // namespace althing::detail::etcd
