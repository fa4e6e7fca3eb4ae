add_library(frl_interpreter STATIC interpreter.c)
target_link_libraries(frl_interpreter PUBLIC frl_core)
