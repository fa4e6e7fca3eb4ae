add_subdirectory(actor)
add_subdirectory(cli)
add_subdirectory(interpreter)
add_subdirectory(library)
