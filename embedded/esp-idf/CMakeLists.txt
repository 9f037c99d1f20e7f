file(GLOB_RECURSE sources ${CMAKE_CURRENT_LIST_DIR}/src/*.cpp)
idf_component_register(SRCS ${sources} INCLUDE_DIRS src)

# ESP-IDF's default is -Og, and errno puts a test and a call beside every square root.
target_compile_options(${COMPONENT_LIB} PRIVATE -O2 -fno-math-errno)
