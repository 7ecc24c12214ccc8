/* Starting and ending processes and threads. */
#include "kernel.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

void reap(pid_t child)
{
    int status;
    require(child > 0 && waitpid(child, &status, 0) == child, "the child starts and ends");
    require(WIFEXITED(status) && WEXITSTATUS(status) == CHILD_STATUS, "the child gets to its end");
}

static void fork_exit(long count)
{
    start_clock();
    for (long i = 0; i < count; i++) {
        pid_t child = fork();
        if (child == 0)
            _exit(CHILD_STATUS);
        reap(child);
    }
    stop_clock();
}

static void fork_exec(long count)
{
    start_clock();
    for (long i = 0; i < count; i++) {
        pid_t child = fork();
        if (child == 0) {
            execl("/proc/self/exe", "mitpack-kernel", EXIT_AT_ONCE, (char *)NULL);
            _exit(1);
        }
        reap(child);
    }
    stop_clock();
}

static void *count_thread(void *threads)
{
    ++*(long *)threads;
    return NULL;
}

static void thread_create(long count)
{
    long threads = 0;
    start_clock();
    for (long i = 0; i < count; i++) {
        pthread_t thread;
        require(pthread_create(&thread, NULL, count_thread, &threads) == 0, "a thread starts");
        pthread_join(thread, NULL);
    }
    stop_clock();
    require(threads == count, "every thread ran");
}

const struct benchmark PROCESS_BENCHMARKS[] = {
    {"fork", fork_exit},
    {"exec", fork_exec},
    {"thread-create", thread_create},
    {0},
};
