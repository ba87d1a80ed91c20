# The default image, and the builder that `mayfly image build` runs. The kernel has its own file.
set(MAYFLY_PYTHON /usr/bin/python3 CACHE FILEPATH "The CPython that goes in the default image")

set(default_image ${PROJECT_BINARY_DIR}/default-image.tar)

# The program finds the builder beside itself.
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/builder SYMBOLIC)
install(DIRECTORY image DESTINATION lib/mayfly/builder PATTERN __pycache__ EXCLUDE)
install(DIRECTORY runtime/_mayfly DESTINATION lib/mayfly/builder/runtime PATTERN __pycache__ EXCLUDE)
install(FILES ${default_image} DESTINATION lib/mayfly)

add_subdirectory(runtime/python)
add_subdirectory(runtime/javascript)
if(TARGET mayfly-javascript)
  set(javascript_program mayfly-javascript)
  set(javascript_arguments --javascript $<TARGET_FILE:mayfly-javascript>)
endif()

file(GLOB_RECURSE image_sources CONFIGURE_DEPENDS image/*.py image/*.txt runtime/*.py)
add_custom_command(
  OUTPUT ${default_image}
  COMMAND ${MAYFLY_PYTHON} -E -s -B ${CMAKE_CURRENT_SOURCE_DIR}/image/launch.py --output ${default_image}
          --cache ${CMAKE_CURRENT_BINARY_DIR}/image-cache --library $<TARGET_FILE:mayfly-python>
          ${javascript_arguments}
  DEPENDS ${image_sources} mayfly-python ${javascript_program}
  COMMENT "Building the default guest image"
  USES_TERMINAL VERBATIM)
add_custom_target(image DEPENDS ${default_image})
