/* Preloaded into a server, so that it takes whoever started it for an ordinary user with a name.
 *
 * PostgreSQL refuses root, and its initdb refuses a user who is not in /etc/passwd. As root, nginx hands its files and
 * workers to another user, who can't enter the scratch folder. Really changing the user is no way out: a container's
 * root often lacks that right. No privilege is gained or lost by this library.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pwd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static const uid_t NOBODY = 65534;

static uid_t without_root(uid_t user)
{
    return user == 0 ? NOBODY : user;
}

uid_t getuid(void)
{
    return without_root((uid_t)syscall(SYS_getuid));
}

uid_t geteuid(void)
{
    return without_root((uid_t)syscall(SYS_geteuid));
}

/* PostgreSQL checks that its user owns the data folder. */
int stat(const char *restrict path, struct stat *restrict facts)
{
    int result = fstatat(AT_FDCWD, path, facts, 0);
    if (result == 0)
        facts->st_uid = without_root(facts->st_uid);
    return result;
}

struct passwd *getpwuid(uid_t user)
{
    static struct passwd entry = {.pw_name = "mitpack", .pw_passwd = "", .pw_gecos = "", .pw_dir = "/", .pw_shell = ""};
    entry.pw_uid = user;
    entry.pw_gid = getegid();
    return &entry;
}
