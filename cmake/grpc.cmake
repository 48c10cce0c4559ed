# What althing::etcd needs. The installed package reads this too. gRPC's own
# CMake package would also want its code generators, which are not used here.
find_package(PkgConfig REQUIRED)
# pkgconf would walk every path through Abseil's packages, which takes 15 s.
# Each of them is within this many steps.
set(ENV{PKG_CONFIG_MAXIMUM_TRAVERSE_DEPTH} 7)
pkg_check_modules(althing_grpc REQUIRED IMPORTED_TARGET grpc++)
unset(ENV{PKG_CONFIG_MAXIMUM_TRAVERSE_DEPTH})
