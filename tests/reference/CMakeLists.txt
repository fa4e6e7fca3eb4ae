# Programs through which the Python tests reach the libraries.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_executable(formats_driver formats_driver.c)
target_link_libraries(formats_driver PRIVATE frl_core)
