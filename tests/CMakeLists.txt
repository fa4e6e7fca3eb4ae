foreach(part kernels unit reference reference/envs system bench fuzz)
  add_subdirectory(${part})
endforeach()
