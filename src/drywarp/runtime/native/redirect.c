// Tells the dynamic loader to take a stand-in wherever a program asks for a GPU runtime: see rtld-audit(7).
// Unlike LD_LIBRARY_PATH this beats RPATH and a full path given to dlopen, and unlike LD_PRELOAD it gives each
// program the release that it was built for, and leaves other programs as they are.
// It does without libc, of which an auditor would get a second copy.
#include <stdint.h>

static const char *const sonames[] = {SONAMES};  // the newest release of each runtime comes first
enum { SONAME_COUNT = sizeof sonames / sizeof *sonames, LA_SER_ORIG = 1, LONGEST_FOLDER = 108 };
static char paths[SONAME_COUNT][LONGEST_FOLDER + 32];

static const char *after(const char *text, const char *prefix) {
  while (*prefix)
    if (*text++ != *prefix++) return 0;
  return text;
}

static char *append(char *end, const char *text, int most) {
  while (*text && most--) *end++ = *text++;
  return end;
}

// libcudart.so.12 also stands for libcudart.so.12.4.127 and, if it is the newest, for libcudart.so.
static int stands_for(const char *soname, const char *name) {
  const char *version = after(name, soname), *rest = after(soname, name);
  return (version && (!*version || *version == '.')) || (rest && *rest == '.' && rest[-1] == 'o');
}

__attribute__((constructor)) static void find_folder(int argc, char **argv, char **environment) {
  for (const char *folder; *environment; environment++)
    if ((folder = after(*environment, "DRYWARP_RUN=")))
      for (int n = 0; n < SONAME_COUNT; n++)
        append(append(append(paths[n], folder, LONGEST_FOLDER), "/lib/", 5), sonames[n], 24);
}

unsigned la_version(unsigned version) { return 1; }

const char *la_objsearch(const char *path, uintptr_t *cookie, unsigned flag) {
  const char *name = path;
  for (const char *each = path; *each; each++)
    if (*each == '/') name = each + 1;
  for (int n = 0; flag == LA_SER_ORIG && *name && n < SONAME_COUNT; n++)
    if (*paths[n] && stands_for(sonames[n], name)) return paths[n];
  return path;
}
