# What althing::etcd needs. The installed package reads this too. gRPC's own
# CMake package would also want its code generators, which are not used here.
find_package(PkgConfig REQUIRED)
pkg_check_modules(althing_grpc REQUIRED IMPORTED_TARGET grpc++)
