/* Blocks, neighbours and halos. Extents are even, so half a site's position in a block or face numbers it within its
 * parity, and parity is the same in the block as in the whole lattice. */
#include "lattice.h"

#include <stdio.h>
#include <stdlib.h>

enum { NO_AXIS = -1 };

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    if (!memory) {
        fprintf(stderr, "mitpack-lattice: out of memory. Make the block smaller.\n");
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    return memory;
}

vector *new_field(const struct lattice *lattice)
{
    return allocate((size_t)lattice->sites_with_halos, sizeof(vector));
}

static int number_of(point site, point block, int axis_left_out)
{
    int position = 0;
    for (int axis = AXES - 1; axis >= 0; axis--)
        if (axis != axis_left_out)
            position = position * block.at[axis] + site.at[axis];
    return position / 2;
}

static void open_face(struct lattice *lattice, int direction)
{
    struct face *face = &lattice->faces[direction];
    int opposite;
    MPI_Cart_shift(lattice->ranks, direction / 2, direction % 2 ? -1 : 1, &opposite, &face->rank);
    face->sites = lattice->sites / lattice->block.at[direction / 2];
    face->halo = lattice->sites_with_halos;
    lattice->sites_with_halos += face->sites;
    face->outgoing = allocate((size_t)face->sites, sizeof(vector));
    for (int parity = EVEN; parity <= ODD; parity++)
        face->members[parity] = allocate((size_t)face->sites, sizeof(int));
}

static void connect_site(struct lattice *lattice, point site)
{
    const point block = lattice->block;
    const int parity = (site.at[0] + site.at[1] + site.at[2] + site.at[3]) % 2, own = number_of(site, block, NO_AXIS);
    for (int direction = 0; direction < DIRECTIONS; direction++) {
        const struct face *face = &lattice->faces[direction];
        const int axis = direction / 2, stepped = site.at[axis] + (direction % 2 ? -1 : 1);
        point next = site;
        next.at[axis] = (stepped + block.at[axis]) % block.at[axis];
        if (face->sites && next.at[axis] != stepped) {
            face->members[parity][number_of(site, block, axis)] = own;
            lattice->neighbours[parity][own][direction] = face->halo + number_of(site, block, axis);
        } else {
            lattice->neighbours[parity][own][direction] = number_of(next, block, NO_AXIS);
        }
        lattice->places[parity][own].at[axis] = lattice->origin.at[axis] + site.at[axis];
    }
}

struct lattice lay_out(point block, point grid)
{
    struct lattice lattice = {.block = block};
    point periodic = {{1, 1, 1, 1}}, place;
    MPI_Cart_create(MPI_COMM_WORLD, AXES, grid.at, periodic.at, 0, &lattice.ranks);
    MPI_Cart_get(lattice.ranks, AXES, grid.at, periodic.at, place.at);
    lattice.sites = lattice.sites_with_halos = block.at[0] * block.at[1] * block.at[2] * block.at[3] / 2;
    for (int axis = 0; axis < AXES; axis++) {
        lattice.whole.at[axis] = grid.at[axis] * block.at[axis];
        lattice.origin.at[axis] = place.at[axis] * block.at[axis];
    }
    for (int direction = 0; direction < DIRECTIONS; direction++)
        if (grid.at[direction / 2] > 1)
            open_face(&lattice, direction);
    for (int parity = EVEN; parity <= ODD; parity++) {
        lattice.places[parity] = allocate((size_t)lattice.sites, sizeof **lattice.places);
        lattice.neighbours[parity] = allocate((size_t)lattice.sites, sizeof **lattice.neighbours);
        lattice.links[parity] = allocate((size_t)lattice.sites, sizeof **lattice.links);
    }
    for (int position = 0; position < 2 * lattice.sites; position++) {
        point site;
        for (int axis = 0, rest = position; axis < AXES; rest /= block.at[axis++])
            site.at[axis] = rest % block.at[axis];
        connect_site(&lattice, site);
    }
    return lattice;
}

void exchange_halos(const struct lattice *lattice, enum parity parity, vector *field)
{
    MPI_Request requests[2 * DIRECTIONS];
    int pending = 0;
    for (int direction = 0; direction < DIRECTIONS; direction++) {
        const struct face *face = &lattice->faces[direction];
        const int values = COLOURS * face->sites;
        if (!values)
            continue;
        /* The tag is the direction of travel: with two ranks on an axis, both neighbours are the same rank. */
        MPI_Irecv(field + face->halo, values, MPI_C_DOUBLE_COMPLEX, face->rank, direction ^ 1, lattice->ranks,
                  &requests[pending++]);
        for (int i = 0; i < face->sites; i++)
            face->outgoing[i] = field[face->members[parity][i]];
        MPI_Isend(face->outgoing, values, MPI_C_DOUBLE_COMPLEX, face->rank, direction, lattice->ranks,
                  &requests[pending++]);
    }
    MPI_Waitall(pending, requests, MPI_STATUSES_IGNORE);
}
