add_subdirectory(actor)
add_subdirectory(cli)
add_subdirectory(library)
