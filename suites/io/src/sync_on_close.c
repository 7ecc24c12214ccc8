/* Preloaded into h5perf, through MPI's profiling interface. Neither HDF5 nor Open MPI syncs a file that it closes, so
 * h5perf by itself times writes to the page cache. */
#include <mpi.h>
#include <stdio.h>

int MPI_File_close(MPI_File *file)
{
    int mode, rank, status = MPI_File_get_amode(*file, &mode);
    if (status == MPI_SUCCESS && !(mode & MPI_MODE_RDONLY)) {
        status = MPI_File_sync(*file);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        /* The loader only warns of a library that it can't preload, so the suite's check looks for this line. */
        if (status == MPI_SUCCESS && rank == 0)
            puts("Synced before closing");
    }
    return status == MPI_SUCCESS ? PMPI_File_close(file) : status;
}
