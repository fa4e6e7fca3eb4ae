# Finds the system's libraries and tools, and names all that are missing in one message.

set(missing "")
find_package(PkgConfig QUIET)
if(NOT PKG_CONFIG_FOUND)
  list(APPEND missing pkg-config)
endif()

# Defines PkgConfig::${target} from a pkg-config module, which Debian has in `package`.
macro(find_system_library target module package)
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(${target} QUIET IMPORTED_TARGET GLOBAL ${module})
  endif()
  if(NOT ${target}_FOUND)
    list(APPEND missing ${package})
  endif()
endmacro()

find_system_library(HDF5 hdf5 libhdf5-dev)
find_system_library(JANSSON jansson libjansson-dev)
find_system_library(NGHTTP2 libnghttp2 libnghttp2-dev)
find_system_library(OPENSSL openssl>=3 libssl-dev)
find_system_library(PROTOBUF_C libprotobuf-c libprotobuf-c-dev)
find_system_library(SQLITE sqlite3 libsqlite3-dev)
find_system_library(UV libuv libuv1-dev)
find_system_library(XXHASH libxxhash libxxhash-dev)
find_system_library(YAML yaml-0.1 libyaml-dev)

find_library(OPENBLAS NAMES libopenblas.so.0 openblas) # not linked: a job with large layers opens it
if(NOT OPENBLAS)
  list(APPEND missing libopenblas0)
endif()
find_program(PROTOC_C protoc-c)
if(NOT PROTOC_C)
  list(APPEND missing protobuf-c-compiler)
endif()

if(missing)
  list(JOIN missing " " missing)
  message(FATAL_ERROR "fastrl needs system packages that are not installed. On Debian or Ubuntu, run this and try "
                      "again; elsewhere, install their equivalents:\n  sudo apt-get install ${missing}\n")
endif()
