# What only turns values into text is a library of its own, for the unit tests.
file(GLOB display_sources CONFIGURE_DEPENDS display/*.c)
add_library(frl_display STATIC ${display_sources})
target_link_libraries(frl_display PUBLIC frl_graph)

file(GLOB cli_sources CONFIGURE_DEPENDS *.c commands/*.c)
add_executable(fastrl-client ${cli_sources})
target_link_libraries(fastrl-client PRIVATE frl_display frl_proto frl_env frl_core frl_backends)
