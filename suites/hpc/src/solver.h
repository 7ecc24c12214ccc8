/* A multigrid-preconditioned conjugate-gradient solver on a 27-point stencil. docs/workloads.md describes it. */
#ifndef MITPACK_SOLVER_H
#define MITPACK_SOLVER_H

#include <stddef.h>

enum { LEVELS = 4, ITERATIONS = 50, MOST_NEIGHBOURS = 26 };

/* The ranks along x, y and z, and this rank's place among them. */
struct layout {
    int ranks[3], place[3];
};

struct neighbour {
    int rank, count;
    int *rows;       /* The own rows that it needs. */
    double *outbox;
    int first_ghost; /* Where its values go in a vector, after the own rows. */
};

/* This rank's rows of one level's matrix, in compressed rows, with the vectors that the V-cycle works in. */
struct level {
    int n, rows, columns;
    int *row_start, *column;
    double *entry, *diagonal;
    int neighbours;
    struct neighbour neighbour[MOST_NEIGHBOURS];
    double *right_side, *solution, *product;
};

/* Zeroed, or the job ends. */
void *allocate(size_t count, size_t size);

void build_level(struct level *level, const struct layout *layout, int n);
void exchange_halos(const struct level *level, double *vector);

void multiply(const struct level *level, double *vector, double *product);
double dot(int rows, const double *left, const double *right);
/* Solves from x = 0. Returns the norm of the last residual, by the recurrence, over that of the first. */
double conjugate_gradients(struct level levels[LEVELS], const double *b, double *x);

#endif
