# A fully static executable: it runs on any Linux of its architecture, and starts without a loader.

add_compile_options(-fno-pie)
add_link_options(-static)

# These functions of glibc load shared libraries, which a static program cannot do safely. They are
# named on paths that we never take: libuv's user look-ups, SQLite's extensions, `~user` in glob().
# So they are left out, and .clang-tidy keeps our own code from calling them.
foreach(function dlopen getgrgid_r getpwnam_r getpwuid_r)
  add_link_options(LINKER:--wrap=${function},--defsym=__wrap_${function}=abort)
endforeach()

# The linker warns of any other such function.
if(CMAKE_COMPILE_WARNING_AS_ERROR)
  add_link_options(LINKER:--fatal-warnings)
endif()
