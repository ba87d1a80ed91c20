# The part of the Python runtime that is in C. Any CPython's headers will do.
pkg_check_modules(python_headers REQUIRED python3>=3.11)
add_library(mayfly-python MODULE runs.c source.c twisters.c ../channel.c)
set_target_properties(mayfly-python PROPERTIES PREFIX "" C_VISIBILITY_PRESET hidden
                                               LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(mayfly-python SYSTEM PRIVATE ${python_headers_INCLUDE_DIRS})
target_compile_definitions(mayfly-python PRIVATE _GNU_SOURCE)
target_compile_options(mayfly-python PRIVATE -fno-plt)
target_link_options(mayfly-python PRIVATE -Wl,-z,now)
install(TARGETS mayfly-python DESTINATION lib/mayfly)
