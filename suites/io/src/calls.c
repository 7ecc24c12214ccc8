/* All ranks make each POSIX call at once, on one name or each on its own. A round takes a file through its life.
 * Nothing is synced or evicted: on a local disk, the data and the names stay cached. */
#include "io.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum step {
    MKDIR, STAT_FOLDER, STATFS, CHDIR, CREATE, OPEN_TO_WRITE, LOCK, SEEK_TO_WRITE, WRITE, UNLOCK, CLOSE_WRITTEN, STAT,
    OPEN_TO_READ, SEEK_TO_READ, READ, CLOSE_READ, TRUNCATE, LINK, SYMLINK, READLINK, RENAME, READDIR, UNLINK_SYMLINK,
    UNLINK_LINK, UNLINK, CHDIR_BACK, RMDIR, STEPS
};

/* The steps that change a folder. On a shared name exactly one rank may succeed, and the others get this error. */
static const int LOSERS_ERROR[STEPS] = {
    [MKDIR] = EEXIST,  [CREATE] = EEXIST,         [LINK] = EEXIST,        [SYMLINK] = EEXIST, [RENAME] = ENOENT,
    [UNLINK] = ENOENT, [UNLINK_SYMLINK] = ENOENT, [UNLINK_LINK] = ENOENT, [RMDIR] = ENOENT,
};

enum { RECORD = 1024, ENTRIES = 5 /* Three names, and the two dots. */ };

/* What one round's calls are given, and what they bring back. */
struct round {
    char folder[PATH_SIZE], target[PATH_SIZE];
    off_t write_at, read_at;
    uint64_t written[RECORD / sizeof(uint64_t)], read[RECORD / sizeof(uint64_t)];
    struct stat folder_status, file_status;
    int file, entries;
};

static bool lock(const struct round *round, short type)
{
    struct flock range = {.l_type = type, .l_whence = SEEK_SET, .l_start = round->write_at, .l_len = RECORD};
    return fcntl(round->file, F_SETLK, &range) == 0;
}

static bool create(void)
{
    const int file = open("file", O_CREAT | O_EXCL | O_WRONLY, 0644);
    return file >= 0 && close(file) == 0;
}

static bool list(struct round *round)
{
    DIR *folder = opendir(".");
    while (folder && readdir(folder))
        round->entries++;
    return folder && closedir(folder) == 0;
}

static bool call(enum step step, struct round *round)
{
    struct statfs system;
    switch (step) {
    case MKDIR: return mkdir(round->folder, 0755) == 0;
    case STAT_FOLDER: return stat(round->folder, &round->folder_status) == 0;
    case STATFS: return statfs(round->folder, &system) == 0;
    case CHDIR: return chdir(round->folder) == 0;
    case CREATE: return create();
    case OPEN_TO_WRITE: return (round->file = open("file", O_WRONLY)) >= 0;
    case LOCK: return lock(round, F_WRLCK);
    case SEEK_TO_WRITE: return lseek(round->file, round->write_at, SEEK_SET) == round->write_at;
    case WRITE: return write(round->file, round->written, RECORD) == RECORD;
    case UNLOCK: return lock(round, F_UNLCK);
    case CLOSE_WRITTEN:
    case CLOSE_READ: return close(round->file) == 0;
    case STAT: return stat("file", &round->file_status) == 0;
    case OPEN_TO_READ: return (round->file = open("file", O_RDONLY)) >= 0;
    case SEEK_TO_READ: return lseek(round->file, round->read_at, SEEK_SET) == round->read_at;
    case READ: return read(round->file, round->read, RECORD) == RECORD;
    case TRUNCATE: return truncate("file", 1) == 0;
    case LINK: return link("file", "link") == 0;
    case SYMLINK: return symlink("file", "symlink") == 0;
    case READLINK: return readlink("symlink", round->target, PATH_SIZE - 1) > 0;
    case RENAME: return rename("file", "renamed") == 0;
    case READDIR: return list(round);
    case UNLINK_SYMLINK: return unlink("symlink") == 0;
    case UNLINK_LINK: return unlink("link") == 0;
    case UNLINK: return unlink("renamed") == 0;
    case CHDIR_BACK: return chdir("..") == 0;
    case RMDIR: return rmdir(round->folder) == 0;
    default: return false;
    }
}

#define NAME(step) [step] = #step
static const char *const NAMES[STEPS] = {
    NAME(MKDIR), NAME(STAT_FOLDER), NAME(STATFS), NAME(CHDIR), NAME(CREATE), NAME(OPEN_TO_WRITE), NAME(LOCK),
    NAME(SEEK_TO_WRITE), NAME(WRITE), NAME(UNLOCK), NAME(CLOSE_WRITTEN), NAME(STAT), NAME(OPEN_TO_READ),
    NAME(SEEK_TO_READ), NAME(READ), NAME(CLOSE_READ), NAME(TRUNCATE), NAME(LINK), NAME(SYMLINK), NAME(READLINK),
    NAME(RENAME), NAME(READDIR), NAME(UNLINK_SYMLINK), NAME(UNLINK_LINK), NAME(UNLINK), NAME(CHDIR_BACK), NAME(RMDIR),
};

/* A round's folder has a new name, so that no node remembers it from an earlier round. */
static struct round begin_round(bool shared, long index)
{
    struct round round = {.write_at = shared * job.rank * RECORD, .read_at = shared * job.neighbour * RECORD};
    snprintf(round.folder, PATH_SIZE, "folder.%d.%ld", shared ? 0 : job.rank, index);
    fill_record(round.written, RECORD, job.rank);
    stamp_record(round.written, RECORD, job.rank, index);
    return round;
}

static bool brought_the_truth(const struct round *round, bool shared, long index)
{
    uint64_t expected[RECORD / sizeof(uint64_t)];
    const int writer = shared ? job.neighbour : job.rank;
    fill_record(expected, RECORD, writer);
    stamp_record(expected, RECORD, writer, index);
    return memcmp(round->read, expected, RECORD) == 0 && S_ISDIR(round->folder_status.st_mode) &&
           round->file_status.st_size == (shared ? job.ranks : 1) * RECORD && strcmp(round->target, "file") == 0 &&
           round->entries == ENTRIES;
}

void run_calls(bool shared, long rounds)
{
    /* By whether the step changes a folder. A step takes as long as its slowest rank; the barriers are not counted. */
    double seconds[2] = {0, 0}, calls[2] = {0, 0};
    bool truthful = true, atomic = true;
    for (long index = 0; index < rounds; index++) {
        struct round round = begin_round(shared, index);
        double took[STEPS];
        int successes[STEPS];
        for (enum step step = 0; step < STEPS; step++) {
            const double started = start_together();
            errno = 0;
            successes[step] = call(step, &round);
            const bool lost_the_race = shared && LOSERS_ERROR[step] && errno == LOSERS_ERROR[step];
            require(successes[step] || lost_the_race, "take the step", NAMES[step]);
            took[step] = MPI_Wtime() - started;
        }
        MPI_Allreduce(MPI_IN_PLACE, took, STEPS, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
        MPI_Allreduce(MPI_IN_PLACE, successes, STEPS, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        for (enum step step = 0; step < STEPS; step++) {
            const bool changes = LOSERS_ERROR[step] != 0;
            seconds[changes] += took[step];
            calls[changes] += job.ranks;
            atomic &= successes[step] == (shared && changes ? 1 : job.ranks);
        }
        truthful &= brought_the_truth(&round, shared, index);
    }
    report_metric("call_rate", (calls[0] + calls[1]) / (seconds[0] + seconds[1]), "ops/s");
    report_metric("name_change_rate", calls[1] / seconds[1], "ops/s");
    report_metric("cached_access_rate", calls[0] / seconds[0], "ops/s");
    report_fact("calls", calls[0] + calls[1]);
    expect(atomic, "a change to a shared name did not succeed on exactly one rank");
    expect(truthful, "a call brought back a wrong answer");
}
