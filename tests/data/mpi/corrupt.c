/* Preloaded into OSU, to spoil what MPICH delivers. Its handles are ints. */
enum { MPICH_CHAR = 0x4c000101 };

int PMPI_Recv(void *, int, int, int, int, int, void *);
int PMPI_Allreduce(const void *, void *, int, int, int, int);

int MPI_Recv(void *buffer, int count, int type, int source, int tag, int world, void *status)
{
    int result = PMPI_Recv(buffer, count, type, source, tag, world, status);
    if (type == MPICH_CHAR)
        *(char *)buffer ^= 1;
    return result;
}

/* OSU adds up its count of errors with an allreduce of one int, which is left alone. */
int MPI_Allreduce(const void *sent, void *buffer, int count, int type, int operation, int world)
{
    int result = PMPI_Allreduce(sent, buffer, count, type, operation, world);
    if (count > 1)
        *(char *)buffer ^= 1;
    return result;
}
