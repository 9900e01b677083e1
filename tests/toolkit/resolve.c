/* resolve LIBRARY SYMBOL...: prints the symbols that dlsym finds through the library's handle. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char** argv) {
  void* library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
  if (library == NULL) {
    fprintf(stderr, "%s\n", dlerror());
    return 1;
  }
  for (int i = 2; i < argc; ++i) {
    if (dlsym(library, argv[i]) != NULL) puts(argv[i]);
  }
  return dlclose(library);
}
