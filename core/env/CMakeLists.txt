# A library of its own, because it brings MuJoCo and fastrld must not.
file(GLOB_RECURSE env_sources CONFIGURE_DEPENDS *.c)
add_library(frl_env STATIC ${env_sources})
target_link_libraries(frl_env PUBLIC frl_core PRIVATE frl_mujoco ${CMAKE_DL_LIBS})

configure_file(plugin/plugin.h ${PROJECT_BINARY_DIR}/include/fastrl/plugin.h COPYONLY)
install(FILES plugin/plugin.h DESTINATION include/fastrl)

# The built-in MuJoCo envs are task files. The programs embed them, so that FASTRL_MODELS_DIR need hold only
# Gymnasium's models. Copies beside those models are for users to read, run and change.
file(GLOB task_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tasks/*.yaml)
frl_embed(frl_env tasks)
file(COPY ${task_files} DESTINATION ${PROJECT_BINARY_DIR}/share/fastrl/models)
install(FILES ${task_files} DESTINATION share/fastrl/models)
