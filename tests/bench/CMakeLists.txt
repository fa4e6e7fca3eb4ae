set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_executable(bench_products products.c)
target_link_libraries(bench_products PRIVATE frl_backends)

add_executable(bench_images images.c)
target_link_libraries(bench_images PRIVATE frl_core frl_backends)

add_executable(bench_estimators estimators.c)
target_link_libraries(bench_estimators PRIVATE frl_core frl_backends)

add_executable(bench_replay replay.c)
target_link_libraries(bench_replay PRIVATE frl_core frl_backends)

add_executable(bench_replay_frames replay_frames.c)
target_link_libraries(bench_replay_frames PRIVATE frl_core frl_backends)

add_executable(bench_recurrence recurrence.c)
target_link_libraries(bench_recurrence PRIVATE frl_core frl_backends)

add_executable(bench-actor actor.c)
target_link_libraries(bench-actor PRIVATE frl_actor)

add_executable(bench_checkpoint checkpoint.c)
target_link_libraries(bench_checkpoint PRIVATE frl_core frl_backends)

add_library(frl_env_driver MODULE env_driver.c)
target_link_libraries(frl_env_driver PRIVATE frl_env)

add_executable(bench_tasks tasks.c tasks_in_c.c)
target_link_libraries(bench_tasks PRIVATE frl_env frl_mujoco)
