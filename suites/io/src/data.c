/* What files hold, and the POSIX calls that move it. */
#include "io.h"

#include <fcntl.h>
#include <unistd.h>

enum { WORDS_IN_A_PAGE = 4096 / sizeof(uint64_t) };

/* SplitMix64's output function (Steele, Lea and Flood, 2014). */
static uint64_t mix(uint64_t word)
{
    word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9;
    word = (word ^ word >> 27) * 0x94d049bb133111eb;
    return word ^ word >> 31;
}

void fill_record(uint64_t *record, size_t bytes, int writer)
{
    for (size_t word = 0; word < bytes / sizeof *record; word++)
        record[word] = mix(((uint64_t)(writer + 1) << 40) + word);
}

/* Cheap enough for a timed loop. No two pages are alike, so a misplaced one shows and none can be deduplicated. */
void stamp_record(uint64_t *record, size_t bytes, int writer, long index)
{
    const uint64_t stamp = mix(~(((uint64_t)writer << 40) + (uint64_t)index));
    for (size_t word = 0; word < bytes / sizeof *record; word += WORDS_IN_A_PAGE)
        record[word] = stamp + word;
}

int open_file(const char *path, int flags)
{
    const int file = open(path, flags, 0644);
    require(file >= 0, "open", path);
    return file;
}

void close_file(int file, const char *path)
{
    require(close(file) == 0, "close", path);
}

void seek(int file, off_t offset, const char *path)
{
    require(lseek(file, offset, SEEK_SET) == offset, "seek in", path);
}

size_t write_fully(int file, const void *buffer, size_t bytes, const char *path)
{
    size_t done = 0;
    while (done < bytes) {
        const ssize_t moved = write(file, (const char *)buffer + done, bytes - done);
        require(moved > 0, "write", path);
        done += (size_t)moved;
    }
    return done;
}

size_t read_fully(int file, void *buffer, size_t bytes, const char *path)
{
    size_t done = 0;
    for (ssize_t moved = 1; moved && done < bytes; done += (size_t)moved) {
        moved = read(file, (char *)buffer + done, bytes - done);
        require(moved >= 0, "read", path);
    }
    return done;
}
