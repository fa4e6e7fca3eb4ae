# The daemon never links frl_env: envs, and MuJoCo with them, live in actors.
file(GLOB server_sources CONFIGURE_DEPENDS *.c)
list(FILTER server_sources EXCLUDE REGEX "/main\\.c$")
add_library(frl_server STATIC ${server_sources})
target_link_libraries(frl_server PUBLIC frl_proto frl_core frl_backends PkgConfig::SQLITE)

add_executable(fastrld main.c)
target_link_libraries(fastrld PRIVATE frl_server)
