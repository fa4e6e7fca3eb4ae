add_library(frl_actor STATIC describe.c program.c serve.c worker.c)
target_link_libraries(frl_actor PUBLIC frl_proto frl_env $<TARGET_NAME_IF_EXISTS:frl_backends>)

if(EXISTS ${PROJECT_SOURCE_DIR}/core/job/trainer.c)
add_executable(fastrl-actor main.c)
target_link_libraries(fastrl-actor PRIVATE frl_actor)
endif()
