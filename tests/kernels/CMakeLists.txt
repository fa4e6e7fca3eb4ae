# These tests need only libc, so that they can be cross-compiled and run under an emulator.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_library(frl_kernel_harness STATIC harness.c trial.c op_cases.c image_cases.c)
target_link_libraries(frl_kernel_harness PUBLIC frl_backends)

# The AVX-512 variant's source and tiles, in instructions that any x86-64 CPU has. They are slow to optimise.
if(TARGET frl_kernels_avx512)
  frl_add_kernels(frl_kernel_harness lanes16 16 -Wno-psabi -O1 -g1)
endif()

file(GLOB sources CONFIGURE_DEPENDS test_*.c)
foreach(source ${sources})
  get_filename_component(program ${source} NAME_WE)
  string(REGEX REPLACE "^test_" "" name ${program})
  add_executable(${program} ${source})
  target_link_libraries(${program} PRIVATE frl_kernel_harness)
  add_test(NAME ${name} COMMAND ${program})
  set_tests_properties(${name} PROPERTIES LABELS "unit;kernels" TIMEOUT 600)
endforeach()
set_tests_properties(ops pool random_graphs recurrence PROPERTIES LABELS "unit;kernels;threaded")
