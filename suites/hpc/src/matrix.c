/* Builds a rank's n x n x n block of the matrix, and exchanges the values at its faces, edges and corners. */
#include "solver.h"

#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { DIRECTIONS = 27, SELF = 13 };

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    if (!memory) {
        puts("mitpack check failed: out of memory");
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    return memory;
}

/* Directions are numbered with x fastest, as points are. The step along an axis is -1, 0 or 1. */
static int step(int direction, int axis)
{
    return direction / (axis == 0 ? 1 : axis == 1 ? 3 : 9) % 3 - 1;
}

static int coordinate(int row, int n, int axis)
{
    return row / (axis == 0 ? 1 : axis == 1 ? n : n * n) % n;
}

static int rank_towards(const struct layout *layout, int direction)
{
    int rank = 0;
    for (int axis = 2; axis >= 0; axis--) {
        int place = layout->place[axis] + step(direction, axis);
        if (place < 0 || place >= layout->ranks[axis])
            return -1;
        rank = rank * layout->ranks[axis] + place;
    }
    return rank;
}

static bool borders(int row, int n, int direction)
{
    for (int axis = 0; axis < 3; axis++)
        if (step(direction, axis) && coordinate(row, n, axis) != (step(direction, axis) < 0 ? 0 : n - 1))
            return false;
    return true;
}

/* Also notes, for each direction, the column where that block's values start: -1 outside the grid. */
static void find_neighbours(struct level *level, const struct layout *layout, int first_column[DIRECTIONS])
{
    level->columns = level->rows;
    for (int direction = 0; direction < DIRECTIONS; direction++) {
        int rank = rank_towards(layout, direction);
        first_column[direction] = direction == SELF ? 0 : rank < 0 ? -1 : level->columns;
        if (direction == SELF || rank < 0)
            continue;
        struct neighbour *neighbour = &level->neighbour[level->neighbours++];
        size_t most = (size_t)level->n * (size_t)level->n;
        *neighbour = (struct neighbour){.rank = rank,
                                        .rows = allocate(most, sizeof(int)),
                                        .outbox = allocate(most, sizeof(double)),
                                        .first_ghost = level->columns};
        for (int row = 0; row < level->rows; row++)
            if (borders(row, level->n, direction))
                neighbour->rows[neighbour->count++] = row;
        level->columns += neighbour->count;
    }
}

/* The column of the point one step from a row's. A neighbour sends its points in the order of its own rows. */
static int column_towards(int row, int n, int direction, const int first_column[DIRECTIONS])
{
    int owner = 0, offset = 0;
    for (int axis = 2; axis >= 0; axis--) {
        int at = coordinate(row, n, axis) + step(direction, axis);
        owner = owner * 3 + (at < 0 ? 0 : at < n ? 1 : 2);
        if (at >= 0 && at < n)
            offset = offset * n + at;
    }
    return first_column[owner] < 0 ? -1 : first_column[owner] + offset;
}

void build_level(struct level *level, const struct layout *layout, int n)
{
    *level = (struct level){.n = n, .rows = n * n * n};
    int first_column[DIRECTIONS];
    find_neighbours(level, layout, first_column);

    const size_t rows = (size_t)level->rows;
    level->row_start = allocate(rows + 1, sizeof(int));
    level->column = allocate(rows * DIRECTIONS, sizeof(int));
    level->entry = allocate(rows * DIRECTIONS, sizeof(double));
    level->diagonal = allocate(rows, sizeof(double));
    level->right_side = allocate(rows, sizeof(double));
    level->product = allocate(rows, sizeof(double));
    level->solution = allocate((size_t)level->columns, sizeof(double));

    int filled = 0;
    for (int row = 0; row < level->rows; row++) {
        level->diagonal[row] = 26;
        for (int direction = 0; direction < DIRECTIONS; direction++) {
            int column = column_towards(row, n, direction, first_column);
            if (column >= 0) {
                level->column[filled] = column;
                level->entry[filled++] = direction == SELF ? level->diagonal[row] : -1;
            }
        }
        level->row_start[row + 1] = filled;
    }
}

void exchange_halos(const struct level *level, double *vector)
{
    MPI_Request requests[2 * MOST_NEIGHBOURS];
    int pending = 0;
    for (const struct neighbour *other = level->neighbour; other < level->neighbour + level->neighbours; other++) {
        MPI_Irecv(vector + other->first_ghost, other->count, MPI_DOUBLE, other->rank, 0, MPI_COMM_WORLD,
                  &requests[pending++]);
        for (int i = 0; i < other->count; i++)
            other->outbox[i] = vector[other->rows[i]];
        MPI_Isend(other->outbox, other->count, MPI_DOUBLE, other->rank, 0, MPI_COMM_WORLD, &requests[pending++]);
    }
    if (pending)
        MPI_Waitall(pending, requests, MPI_STATUSES_IGNORE);
}
