add_library(frl_actor STATIC child.c describe.c duties.c program.c remote.c requests.c serve.c worker.c)
target_link_libraries(frl_actor PUBLIC frl_interpreter frl_proto frl_env frl_backends)

add_executable(fastrl-actor main.c)
target_link_libraries(fastrl-actor PRIVATE frl_actor)
