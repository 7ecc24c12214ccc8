/* Bandwidth: each rank writes its records and syncs, then reads its neighbour's.
 * Through POSIX the calls are those of IOR 4.0.0: an lseek and a write or read for each transfer, and one fsync. */
#include "io.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Where one rank's records are. */
struct stream {
    enum pattern pattern;
    int writer;
    char path[PATH_SIZE];
    size_t bytes;
    long count;
    off_t first, stride;
};

static struct stream stream_of(int writer, enum pattern pattern, size_t bytes, long count, int disks)
{
    struct stream stream = {pattern, writer, "data", bytes, count, 0, (off_t)bytes};
    if (pattern == FILE_PER_RANK && disks) {
        snprintf(stream.path, PATH_SIZE, "disks/%d/data.%d", writer % disks, writer);
    } else if (pattern == FILE_PER_RANK) {
        snprintf(stream.path, PATH_SIZE, "data.%d", writer);
    } else if (pattern == SHARED_FILE) {
        stream.first = writer * (off_t)bytes;
        stream.stride = job.ranks * (off_t)bytes;
    } else {
        stream.first = writer * (off_t)bytes * count;
    }
    return stream;
}

static size_t through_posix(const struct stream *stream, uint64_t *record, bool writing)
{
    size_t moved = 0;
    const int file = open_file(stream->path, writing ? O_CREAT | O_RDWR : O_RDONLY);
    for (long index = 0; index < stream->count; index++) {
        seek(file, stream->first + index * stream->stride, stream->path);
        if (writing) {
            stamp_record(record, stream->bytes, stream->writer, index);
            moved += write_fully(file, record, stream->bytes, stream->path);
        } else {
            moved += read_fully(file, record, stream->bytes, stream->path);
        }
    }
    if (writing)
        require(fsync(file) == 0, "sync", stream->path);
    close_file(file, stream->path);
    return moved;
}

static size_t through_mpi(const struct stream *stream, uint64_t *record, bool writing)
{
    const bool collective = stream->pattern == MPIIO_COLLECTIVE;
    const int mode = writing ? MPI_MODE_CREATE | MPI_MODE_WRONLY : MPI_MODE_RDONLY, bytes = (int)stream->bytes;
    size_t moved = 0;
    MPI_File file;
    MPI_File_open(MPI_COMM_WORLD, stream->path, mode, MPI_INFO_NULL, &file);
    for (long index = 0; index < stream->count; index++) {
        const MPI_Offset offset = stream->first + index * stream->stride;
        MPI_Status status;
        int count;
        if (writing) {
            stamp_record(record, stream->bytes, stream->writer, index);
            (collective ? MPI_File_write_at_all : MPI_File_write_at)(file, offset, record, bytes, MPI_BYTE, &status);
        } else {
            (collective ? MPI_File_read_at_all : MPI_File_read_at)(file, offset, record, bytes, MPI_BYTE, &status);
        }
        MPI_Get_count(&status, MPI_BYTE, &count);
        moved += (size_t)count;
    }
    if (writing)
        MPI_File_sync(file);
    MPI_File_close(&file);
    return moved;
}

/* Reports NAME_bandwidth, from the first open to the slowest rank's last close, and NAME_bytes. Returns the bytes. */
static double measure(const char *name, const struct stream *stream, uint64_t *record, bool writing, long passes)
{
    const bool posix = stream->pattern == FILE_PER_RANK || stream->pattern == SHARED_FILE;
    size_t moved = 0;
    const double started = start_together();
    for (long pass = 0; pass < passes; pass++)
        moved += (posix ? through_posix : through_mpi)(stream, record, writing);
    const double seconds = slowest_since(started), bytes = over_all_ranks((double)moved, MPI_SUM);

    char label[40];
    snprintf(label, sizeof label, "%s_bandwidth", name);
    report_metric(label, bytes / MIB / seconds, "MiB/s");
    snprintf(label, sizeof label, "%s_bytes", name);
    report_fact(label, bytes);
    expect(moved == (size_t)passes * (size_t)stream->count * stream->bytes, "a transfer was cut short");
    return bytes;
}

/* The writer's node and the reader's may differ. They take turns: a page that two are evicting at once may stay. */
static void evict_everywhere(const struct stream *own, const struct stream *other)
{
    const bool separate = own->pattern == FILE_PER_RANK;
    if (separate || job.leads_node)
        evict(own->path);
    MPI_Barrier(MPI_COMM_WORLD);
    if (separate)
        evict(other->path);
}

/* `record` holds what the last timed read delivered. The whole stream is then read again, through POSIX. */
static bool is_intact(const struct stream *stream, uint64_t *record)
{
    uint64_t *expected = allocate(stream->bytes);
    fill_record(expected, stream->bytes, stream->writer);
    stamp_record(expected, stream->bytes, stream->writer, stream->count - 1);
    bool intact = memcmp(record, expected, stream->bytes) == 0;
    const int file = open_file(stream->path, O_RDONLY);
    for (long index = 0; intact && index < stream->count; index++) {
        stamp_record(expected, stream->bytes, stream->writer, index);
        seek(file, stream->first + index * stream->stride, stream->path);
        intact = read_fully(file, record, stream->bytes, stream->path) == stream->bytes &&
                 memcmp(record, expected, stream->bytes) == 0;
    }
    close_file(file, stream->path);
    return intact;
}

static void remove_file(const struct stream *own)
{
    if (own->pattern == FILE_PER_RANK || job.rank == 0)
        require(unlink(own->path) == 0 || errno == ENOENT, "remove", own->path);
}

void run_transfers(enum pattern pattern, size_t bytes, long count, int disks, long rereads)
{
    const struct stream own = stream_of(job.rank, pattern, bytes, count, disks);
    const struct stream other = stream_of(job.neighbour, pattern, bytes, count, disks);
    uint64_t *record = allocate(bytes);
    report_fact("transfer", (double)bytes);
    remove_file(&own); /* An earlier run's data would pass for this one's. */

    fill_record(record, bytes, job.rank);
    measure("write", &own, record, true, 1);

    evict_everywhere(&own, &other);
    memset(record, 0, bytes);
    double before = fetched_bytes();
    report_device_read(before, measure("read", &other, record, false, 1), other.path);

    if (rereads) {
        before = fetched_bytes();
        report_cached_read(before, measure("cached_read", &other, record, false, rereads));
    }
    expect(is_intact(&other, record), "the data read is not the data written");
    remove_file(&own);
}
