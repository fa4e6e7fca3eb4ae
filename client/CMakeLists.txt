add_subdirectory(actor)
add_subdirectory(cli)
