// libuv closes descriptors by a bare system call, which ThreadSanitizer does not see. When another thread
// then gets the same number, it reports a race with the old descriptor's user. In its builds, this takes the
// place of libc's `syscall` and sends those calls through `close`.
#include <dlfcn.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_ARGUMENTS = 6 };

static long (*libc_syscall)(long, ...);

// Now, because libuv also makes such calls between fork and exec, where dlsym is not safe.
__attribute__((constructor)) static void find_libc_syscall(void) {
    libc_syscall = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's name is a reserved one
long syscall(long number, ...) {
    long a[MOST_ARGUMENTS];
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < MOST_ARGUMENTS; i++)
        a[i] = va_arg(arguments, long);
    va_end(arguments);
    if (number == SYS_close)
        return close((int)a[0]);
    if (!libc_syscall)
        find_libc_syscall(); // a library's constructor came first
    return libc_syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}
