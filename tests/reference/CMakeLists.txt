# Programs through which the Python tests reach the libraries.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_executable(formats_driver formats_driver.c)
target_link_libraries(formats_driver PRIVATE frl_core)

add_library(trainer_probe MODULE trainer_probe.c)
target_link_libraries(trainer_probe PRIVATE frl_core frl_backends)
set_target_properties(trainer_probe PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_library(replay_probe MODULE ../unit/replay_rig.c)
target_link_libraries(replay_probe PRIVATE frl_core frl_backends)
set_target_properties(replay_probe PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_library(graph_probe MODULE graph_probe.c ${PROJECT_SOURCE_DIR}/core/nn/rnn.c $<TARGET_OBJECTS:frl_graph>)
target_link_libraries(graph_probe PRIVATE frl_backends)
set_target_properties(graph_probe PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
