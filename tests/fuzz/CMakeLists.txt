# The sources are known to every build, for clang-tidy, but only FASTRL_FUZZ builds them.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(fuzzer ${sources} ${PROJECT_SOURCE_DIR}/client/cli/certificate.c)
target_link_libraries(fuzzer PRIVATE frl_server frl_env frl_mujoco)
target_compile_definitions(fuzzer PRIVATE FRL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_options(fuzzer PRIVATE -Wno-missing-field-initializers)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
# rig_daemon.c comes between these and their callers.
foreach(function frl_checkpoint_load frl_job_measure frl_tcp_wait frl_wire_unpack uv_random uv_signal_start)
  target_link_options(fuzzer PRIVATE LINKER:--wrap=${function})
endforeach()
set_target_properties(fuzzer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
if(NOT FASTRL_FUZZ)
  set_target_properties(fuzzer PROPERTIES EXCLUDE_FROM_ALL ON)
  return()
endif()

# Coverage guides the search through what reads input. In the backends it would only slow the arithmetic.
foreach(library frl_graph frl_core frl_env frl_proto frl_server)
  target_compile_options(${library} PRIVATE -fsanitize=fuzzer-no-link)
endforeach()
target_compile_options(frl_graph PRIVATE -fno-sanitize-coverage=trace-cmp) # it doubles the planner's time
set_source_files_properties(${PROJECT_SOURCE_DIR}/core/job/settings_table.c TARGET_DIRECTORY frl_core
                            PROPERTIES COMPILE_OPTIONS -fno-sanitize=fuzzer-no-link) # likewise

# clang takes minutes to optimise sanitized kernels, and the fuzzed networks are tiny.
get_property(backend_targets DIRECTORY ${PROJECT_SOURCE_DIR}/backends PROPERTY BUILDSYSTEM_TARGETS)
foreach(library ${backend_targets})
  target_compile_options(${library} PRIVATE -O0)
endforeach()
