/* Preloaded, this shows a process the control groups in the folder $MOCK_GROUPS in place of its own. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

FILE *fopen64(const char *path, const char *mode) {
    FILE *(*real)(const char *, const char *);
    char mocked[8192];
    *(void **)&real = dlsym(RTLD_NEXT, "fopen64");
    if (strcmp(path, "/proc/self/cgroup") && strncmp(path, "/sys/fs/cgroup/", strlen("/sys/fs/cgroup/")))
        return real(path, mode);
    snprintf(mocked, sizeof mocked, "%s%s", getenv("MOCK_GROUPS"), path);
    return real(mocked, mode);
}
