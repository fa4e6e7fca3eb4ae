# What only turns values into text is a library of its own, for the unit tests.
file(GLOB display_sources CONFIGURE_DEPENDS display/*.c)
add_library(frl_display STATIC ${display_sources})
target_link_libraries(frl_display PUBLIC frl_graph)

file(GLOB cli_sources CONFIGURE_DEPENDS *.c commands/*.c compare/*.c render/*.c sweep/*.c)
list(FILTER cli_sources EXCLUDE REGEX /start\\.c$)
add_library(frl_cli STATIC ${cli_sources}) # libfastrl.so has it too, for commands that run a Python env
target_link_libraries(frl_cli PUBLIC frl_display frl_interpreter frl_proto frl_env frl_core frl_backends
                      PRIVATE frl_mujoco ${CMAKE_DL_LIBS})

add_executable(fastrl-client start.c)
target_link_libraries(fastrl-client PRIVATE frl_cli)

# Only this part of the client links libhdf5. The client runs it for a dataset that needs it.
file(GLOB hdf5_sources CONFIGURE_DEPENDS hdf5/*.c)
add_executable(fastrl-hdf5 ${hdf5_sources})
target_link_libraries(fastrl-hdf5 PRIVATE frl_core PkgConfig::HDF5)
set_target_properties(fastrl-hdf5 PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/fastrl
                                             INSTALL_RPATH_USE_LINK_PATH ON)
add_dependencies(fastrl-client fastrl-hdf5)
install(TARGETS fastrl-hdf5 DESTINATION lib/fastrl)
