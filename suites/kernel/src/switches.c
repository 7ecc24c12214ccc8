/* Round trips between two tasks on one CPU. Each takes two context switches. */
#include "kernel.h"

#include <linux/futex.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum side { CALLER, PARTNER };
enum task { PROCESS, THREAD };

/* A way to hand a numbered turn to the other side: descriptors, or else a futex word. */
struct channel {
    int input[2], output[2];
    atomic_uint *word;
    int futex_flags;
    long count;
};

static void give(const struct channel *channel, enum side side, unsigned turn)
{
    if (channel->word) {
        atomic_store(channel->word, turn);
        syscall(SYS_futex, channel->word, FUTEX_WAKE | channel->futex_flags, 1, NULL, NULL, 0);
    } else {
        require(write(channel->output[side], &turn, sizeof turn) == sizeof turn, "the turn is sent");
    }
}

static void take(const struct channel *channel, enum side side, unsigned turn)
{
    unsigned received;
    if (channel->word) {
        while ((received = atomic_load(channel->word)) == turn - 1)
            syscall(SYS_futex, channel->word, FUTEX_WAIT | channel->futex_flags, turn - 1, NULL, NULL, 0);
    } else {
        require(read(channel->input[side], &received, sizeof received) == sizeof received, "the turn arrives");
    }
    require(received == turn, "turns come in order");
}

static void *answer(void *argument)
{
    const struct channel *channel = argument;
    for (long i = 0; i <= channel->count; i++) {
        take(channel, PARTNER, 2 * (unsigned)i + 1);
        give(channel, PARTNER, 2 * (unsigned)i + 2);
    }
    return NULL;
}

static void require_one_cpu(void)
{
    enum { MOST_CPUS = 8192 };
    cpu_set_t *allowed = CPU_ALLOC(MOST_CPUS);
    const size_t size = CPU_ALLOC_SIZE(MOST_CPUS);
    require(allowed && sched_getaffinity(0, size, allowed) == 0 && CPU_COUNT_S(size, allowed) == 1,
            "both sides are pinned to one CPU");
    CPU_FREE(allowed);
}

static void round_trips(struct channel *channel, enum task task)
{
    require_one_cpu();
    pthread_t thread = {0};
    pid_t child = 0;
    if (task == THREAD) {
        require(pthread_create(&thread, NULL, answer, channel) == 0, "the partner starts");
    } else if ((child = fork()) == 0) {
        answer(channel);
        _exit(CHILD_STATUS);
    }
    require(child >= 0, "the partner starts");
    for (long i = 0; i <= channel->count; i++) {
        give(channel, CALLER, 2 * (unsigned)i + 1);
        take(channel, CALLER, 2 * (unsigned)i + 2);
        if (i == 0)
            start_clock(); /* The first trip waits for the partner to start. */
    }
    stop_clock();
    if (task == THREAD)
        pthread_join(thread, NULL);
    else
        reap(child);
}

static void over_pipes(long count, enum task task)
{
    int there[2], back[2];
    require(pipe(there) == 0 && pipe(back) == 0, "pipes open");
    round_trips(&(struct channel){.input = {back[0], there[0]}, .output = {there[1], back[1]}, .count = count}, task);
}

static void over_futex(long count, enum task task)
{
    atomic_uint *word = mmap(NULL, sizeof *word, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require(word != MAP_FAILED, "memory can be shared");
    int flags = task == THREAD ? FUTEX_PRIVATE_FLAG : 0;
    round_trips(&(struct channel){.word = word, .futex_flags = flags, .count = count}, task);
}

static void over_sockets(long count, const int ends[2])
{
    round_trips(&(struct channel){.input = {ends[0], ends[1]}, .output = {ends[0], ends[1]}, .count = count}, PROCESS);
}

static void pipe_processes(long count)
{
    over_pipes(count, PROCESS);
}

static void pipe_threads(long count)
{
    over_pipes(count, THREAD);
}

static void futex_processes(long count)
{
    over_futex(count, PROCESS);
}

static void futex_threads(long count)
{
    over_futex(count, THREAD);
}

static void unix_socket(long count)
{
    int ends[2];
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0, "a socket pair opens");
    over_sockets(count, ends);
}

static void tcp_loopback(long count)
{
    struct sockaddr_in loopback = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct sockaddr *address = (struct sockaddr *)&loopback;
    socklen_t length = sizeof loopback;
    int listener = socket(AF_INET, SOCK_STREAM, 0), ends[2] = {socket(AF_INET, SOCK_STREAM, 0)};
    require(bind(listener, address, length) == 0 && listen(listener, 1) == 0 &&
                getsockname(listener, address, &length) == 0 && connect(ends[0], address, length) == 0,
            "the loopback interface is up");
    ends[1] = accept(listener, NULL, NULL);
    close(listener);
    for (int i = 0; i < 2; i++)
        require(setsockopt(ends[i], IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0, "TCP_NODELAY is set");
    over_sockets(count, ends);
}

const struct benchmark SWITCH_BENCHMARKS[] = {
    {"pipe-processes", pipe_processes},
    {"pipe-threads", pipe_threads},
    {"futex-processes", futex_processes},
    {"futex-threads", futex_threads},
    {"unix-socket", unix_socket},
    {"tcp-loopback", tcp_loopback},
    {0},
};
