# `cpack -G DEB` makes fabsim and fabsim-dev. Neither holds hwrun or uses MPI: those belong with a cluster's own
# MPI and NCCL, and the distribution's Open MPI would bring a second rdma-core and UCX to its hosts.
set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_CONTACT "The fabsim developers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Simulator of NCCL on RoCE and InfiniBand fabrics")
set(CPACK_STRIP_FILES ON)
set(CPACK_COMPONENTS_ALL packaged data library)
set(CPACK_COMPONENT_PACKAGED_GROUP command)
set(CPACK_COMPONENT_DATA_GROUP command)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_DEBIAN_COMMAND_PACKAGE_NAME fabsim)
set(CPACK_DEBIAN_COMMAND_PACKAGE_SECTION net)
set(CPACK_DEBIAN_COMMAND_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_COMMAND_DESCRIPTION
    "Predicts what NCCL will achieve on a GPU cluster, and what a change will do.")

set(CPACK_DEBIAN_LIBRARY_PACKAGE_NAME fabsim-dev)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_DEPENDS
    "libboost-regex-dev, libboost-dev, libeigen3-dev, libfmt-dev, libpugixml-dev, libtbb-dev, libyaml-cpp-dev, \
nlohmann-json3-dev, zlib1g-dev")
set(CPACK_DEBIAN_LIBRARY_DESCRIPTION "Static libraries and headers, for CMake's find_package(fabsim).")

include(CPack)
