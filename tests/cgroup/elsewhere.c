// A library to preload, under which a process finds its cgroups in the folder that CGROUP_FOLDER names. Making real ones
// takes root. The file `own` there stands for /proc/PID/cgroup, and the rest for what lies in /sys/fs/cgroup.
#include <fnmatch.h>
#include <limits.h>
#include <linux/fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int open64(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    unsigned mode = (flags & (O_CREAT | __O_TMPFILE)) ? va_arg(rest, unsigned) : 0;
    va_end(rest);

    const char root[] = "/sys/fs/cgroup/", *within = NULL;
    if (strncmp(path, root, strlen(root)) == 0) within = path + strlen(root);
    if (fnmatch("/proc/*/cgroup", path, 0) == 0) within = "own";
    char moved[PATH_MAX];
    if (within) snprintf(moved, sizeof moved, "%s/%s", getenv("CGROUP_FOLDER"), within);
    return (int)syscall(SYS_openat, AT_FDCWD, within ? moved : path, flags, mode);
}
