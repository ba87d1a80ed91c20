# The JavaScript guest. deploy/quickstart.sh provides QuickJS.
set(quickjs_hint ${PROJECT_SOURCE_DIR}/build/deps/quickjs)
find_path(QUICKJS_INCLUDE quickjs/quickjs.h HINTS ${quickjs_hint}/include)
find_library(QUICKJS_LIBRARY libquickjs.a HINTS ${quickjs_hint}/lib PATH_SUFFIXES quickjs)
if(NOT QUICKJS_INCLUDE OR NOT QUICKJS_LIBRARY)
  message(WARNING "QuickJS was not found, so images will have no JavaScript. deploy/quickstart.sh installs it.")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(mayfly-javascript ${sources} ../channel.c)
target_include_directories(mayfly-javascript SYSTEM PRIVATE ${QUICKJS_INCLUDE})
target_compile_definitions(mayfly-javascript PRIVATE _GNU_SOURCE)
# QuickJS fixes the signatures of native functions, and few need every parameter.
target_compile_options(mayfly-javascript PRIVATE -Wno-unused-parameter)
target_link_options(mayfly-javascript PRIVATE -Wl,-z,now,--gc-sections)
pkg_check_modules(javascript_packages REQUIRED IMPORTED_TARGET icu-i18n icu-uc libcrypto)
target_link_libraries(mayfly-javascript PRIVATE ${QUICKJS_LIBRARY} PkgConfig::javascript_packages m)

file(GLOB scripts CONFIGURE_DEPENDS *.js)
foreach(script ${scripts})
  cmake_path(GET script STEM name)
  mayfly_embed(mayfly-javascript ${name}_js ${script})
  string(APPEND script_list " X(${name})")
endforeach()
target_compile_options(mayfly-javascript PRIVATE "-DSCRIPTS(X)=${script_list}")

install(TARGETS mayfly-javascript DESTINATION lib/mayfly)
