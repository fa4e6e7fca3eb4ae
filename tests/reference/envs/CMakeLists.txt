add_library(frl_env_bridge MODULE env_bridge.c)
target_link_libraries(frl_env_bridge PRIVATE frl_env)
