# A library of its own, because it brings MuJoCo and fastrld must not.
file(GLOB_RECURSE env_sources CONFIGURE_DEPENDS *.c)
add_library(frl_env STATIC ${env_sources})
target_link_libraries(frl_env PUBLIC frl_core PRIVATE frl_mujoco ${CMAKE_DL_LIBS})

configure_file(plugin/plugin.h ${PROJECT_BINARY_DIR}/include/fastrl/plugin.h COPYONLY)
install(FILES plugin/plugin.h DESTINATION include/fastrl)
