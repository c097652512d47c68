add_subdirectory(verifier)
