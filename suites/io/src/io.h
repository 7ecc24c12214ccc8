/* Parallel I/O patterns. Ranks share a file system and MPI, and nothing else: they may be on different nodes. */
#ifndef MITPACK_IO_H
#define MITPACK_IO_H

#define _GNU_SOURCE
#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum { MIB = 1 << 20, PATH_SIZE = 64 };

/* job.c. A rank reads what its neighbour wrote. One rank of each node leads it. */
extern struct job {
    int rank, ranks, neighbour;
    bool leads_node;
} job;

void join_job(void);
/* Ends the job, with errno's text, unless the call succeeded. */
void require(bool succeeded, const char *call, const char *path);
/* Page-aligned and already touched, or the job ends. */
void *allocate(size_t bytes);
/* Every rank must call the rest of these. Rank 0 prints. */
double over_all_ranks(double value, MPI_Op operation);
double start_together(void);
double slowest_since(double started);
void report_metric(const char *name, double value, const char *unit);
void report_fact(const char *name, double value);
/* Records what is wrong, if any rank says so. The verdict gives the first such complaint. */
void expect(bool holds, const char *complaint);
void report_verdict(void);

/* data.c. A record is its writer's noise, which does not compress, with its index stamped on every page. */
void fill_record(uint64_t *record, size_t bytes, int writer);
void stamp_record(uint64_t *record, size_t bytes, int writer, long index);
int open_file(const char *path, int flags);
void close_file(int file, const char *path);
/* One write or read, and more only if it is short. They return the bytes moved, fewer only at the file's end. */
size_t write_fully(int file, const void *buffer, size_t bytes, const char *path);
size_t read_fully(int file, void *buffer, size_t bytes, const char *path);
void seek(int file, off_t offset, const char *path);

/* cache.c. Drops a file's clean pages from this node's page cache. */
void evict(const char *path);
/* What this process has fetched from storage so far, or NaN if the kernel does not count it. */
double fetched_bytes(void);
/* Collective. `before` is fetched_bytes() before all ranks together read `bytes`, this one from `path`. */
void report_device_read(double before, double bytes, const char *path);
void report_cached_read(double before, double bytes);

/* The benchmarks. Each is collective, and reports its metrics and facts. */
enum pattern { FILE_PER_RANK, SHARED_FILE, MPIIO_INDEPENDENT, MPIIO_COLLECTIVE };
void run_transfers(enum pattern pattern, size_t bytes, long count, int disks, long rereads);
void run_metadata(bool shared, long files, size_t bytes);
void run_calls(bool shared, long rounds);
void run_checkpoints(long mib, long cycles, long steps);

#endif
