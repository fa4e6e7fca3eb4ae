// Landlock, by which the kernel keeps a faulty daemon from writing where its input tells it to.
#include "tests/fuzz/fuzz.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

// Older headers lack these two.
enum { MOVE_BETWEEN_FOLDERS = 1 << 13, TRUNCATE = 1 << 14 };

bool fuzz_confine_writes(const char *const *folders, int count) {
    long version = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    if (version < 3)
        return false;
    uint64_t reads = LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR;
    uint64_t writes = ((2 * LANDLOCK_ACCESS_FS_MAKE_SYM - 1) & ~reads) | MOVE_BETWEEN_FOLDERS | TRUNCATE;
    struct landlock_ruleset_attr handled = {.handled_access_fs = writes};
    int rules = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    FUZZ_REQUIRE(rules >= 0);
    for (int i = 0; i < count; i++) {
        struct landlock_path_beneath_attr rule = {
            writes, folders[i] ? open(folders[i], O_PATH | O_DIRECTORY | O_CLOEXEC) : -1};
        if (rule.parent_fd < 0)
            continue;
        FUZZ_REQUIRE(syscall(SYS_landlock_add_rule, rules, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0);
        close(rule.parent_fd);
    }
    FUZZ_REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
                 syscall(SYS_landlock_restrict_self, rules, 0) == 0);
    close(rules);
    return true;
}
