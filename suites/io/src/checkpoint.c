/* Compute, then checkpoint, repeatedly. Heat diffuses round a ring that is split among the ranks, and each checkpoint
 * is one shared file. The field starts as a sine wave, which every step scales by a known factor. */
#include "io.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

static const double DIFFUSION = 0.25, TOLERANCE = 1e-10;
enum { CELLS_IN_A_TRANSFER = MIB / sizeof(double) };

struct ring {
    uint64_t own_cells, cells, waves;
};

/* With about this wavelength the whole run takes the wave to 1/e, so each step shows and some is left to check. */
static struct ring ring_for(long mib, double all_steps)
{
    const uint64_t own_cells = (uint64_t)mib * CELLS_IN_A_TRANSFER, cells = own_cells * (uint64_t)job.ranks;
    const double radians_a_cell = fmin(1, 1 / sqrt(DIFFUSION * all_steps));
    return (struct ring){own_cells, cells, (uint64_t)(radians_a_cell * (double)cells / (2 * M_PI)) | 1};
}

/* The phase is reduced in integers, so that it stays exact on a long ring. */
static double wave(const struct ring *ring, uint64_t cell)
{
    const uint64_t phase = (uint64_t)(__extension__(unsigned __int128) ring->waves * cell % ring->cells);
    return sin(2 * M_PI * (double)phase / (double)ring->cells);
}

static double amplitude(const struct ring *ring, double steps)
{
    const double half = sin(M_PI * (double)ring->waves / (double)ring->cells);
    return exp(steps * log1p(-4 * DIFFUSION * half * half));
}

/* Both fields have a halo cell at each end. */
static void diffuse(double *restrict now, double *restrict next, uint64_t cells)
{
    const int left = (job.rank + job.ranks - 1) % job.ranks, right = job.neighbour;
    MPI_Sendrecv(now + cells, 1, MPI_DOUBLE, right, 0, now, 1, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(now + 1, 1, MPI_DOUBLE, left, 1, now + cells + 1, 1, MPI_DOUBLE, right, 1, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    for (uint64_t i = 1; i <= cells; i++)
        next[i] = now[i] + DIFFUSION * (now[i - 1] - 2 * now[i] + now[i + 1]);
}

static const char *path_of(long cycle)
{
    static char path[PATH_SIZE];
    snprintf(path, sizeof path, "checkpoint.%ld", cycle);
    return path;
}

static size_t dump(const struct ring *ring, const double *field, const char *path)
{
    size_t moved = 0;
    const int file = open_file(path, O_CREAT | O_WRONLY);
    for (uint64_t cell = 0; cell < ring->own_cells; cell += CELLS_IN_A_TRANSFER) {
        seek(file, (off_t)(((uint64_t)job.rank * ring->own_cells + cell) * sizeof *field), path);
        moved += write_fully(file, field + cell, MIB, path);
    }
    require(fsync(file) == 0, "sync", path);
    close_file(file, path);
    return moved;
}

/* Whether the neighbour's part of a checkpoint is `scale` times `shape`. NaN fails. */
static bool is_solution(const struct ring *ring, const char *path, double scale, const double *shape, double *found)
{
    const size_t bytes = ring->own_cells * sizeof *found;
    const int file = open_file(path, O_RDONLY);
    seek(file, job.neighbour * (off_t)bytes, path);
    bool right = read_fully(file, found, bytes, path) == bytes;
    close_file(file, path);
    for (uint64_t cell = 0; cell < ring->own_cells; cell++)
        right &= fabs(found[cell] - scale * shape[cell]) < TOLERANCE;
    return right;
}

void run_checkpoints(long mib, long cycles, long steps)
{
    const struct ring ring = ring_for(mib, (double)cycles * (double)steps);
    double *now = allocate((ring.own_cells + 2) * sizeof *now), *next = allocate((ring.own_cells + 2) * sizeof *next);
    for (uint64_t cell = 0; cell < ring.own_cells; cell++)
        now[cell + 1] = wave(&ring, (uint64_t)job.rank * ring.own_cells + cell);

    double io_seconds = 0, moved = 0;
    const double started = start_together();
    for (long cycle = 1; cycle <= cycles; cycle++) {
        for (long step = 0; step < steps; step++) {
            double *const old = now;
            diffuse(old, next, ring.own_cells);
            now = next;
            next = old;
        }
        const double computed = start_together();
        moved += (double)dump(&ring, now + 1, path_of(cycle));
        io_seconds += slowest_since(computed);
    }
    report_metric("total_time", slowest_since(started), "s");
    report_metric("io_time", io_seconds, "s");
    report_fact("write_bytes", over_all_ranks(moved, MPI_SUM));

    for (uint64_t cell = 0; cell < ring.own_cells; cell++)
        now[cell] = wave(&ring, (uint64_t)job.neighbour * ring.own_cells + cell);
    for (long cycle = 1; cycle <= cycles; cycle++) {
        const double scale = amplitude(&ring, (double)cycle * (double)steps);
        expect(is_solution(&ring, path_of(cycle), scale, now, next), "a checkpoint does not hold the exact solution");
        if (job.rank == 0)
            require(unlink(path_of(cycle)) == 0, "remove", path_of(cycle));
    }
}
