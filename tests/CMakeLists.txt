foreach(part kernels unit reference reference/envs system bench)
  add_subdirectory(${part})
endforeach()
